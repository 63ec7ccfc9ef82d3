elements_sources = files(
  'arkreader.c',
  'arkwriter.c',
  'corpussrc.c',
  'elements.c',
  'featscope.c',
  'feattap.c',
  'heatmap.c',
  'npywriter.c',
  'tapclock.c',
  'tapcontext.c',
  'tapline.c',
  'tapqueue.c',
)
