elements_sources = files(
  'arkreader.c',
  'arkwriter.c',
  'corpussrc.c',
  'elements.c',
  'featscope.c',
  'heatmap.c',
  'npywriter.c',
)
