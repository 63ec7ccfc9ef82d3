filter_sources = files(
  'filter.c',
  'filterchange.c',
  'filteroutput.c',
  'filterstream.c',
  'filterutterance.c',
)
