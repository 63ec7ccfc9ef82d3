store_sources = files(
  'arkstorage.c',
  'frontend.c',
  'journal.c',
  'ledger.c',
  'manifest.c',
  'npystorage.c',
  'provenance.c',
  'statistics.c',
  'statssum.c',
  'table.c',
)
