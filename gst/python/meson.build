# The package is pure Python over the library, so one wheel serves every version of Python.
import('python').find_installation(pure: true).install_sources(
  'speechfeat/__init__.py',
  'speechfeat/_arrays.py',
  'speechfeat/_batcher.py',
  'speechfeat/_corpus.py',
  'speechfeat/_extract.py',
  'speechfeat/_inputs.py',
  'speechfeat/_line.py',
  'speechfeat/_loader.py',
  'speechfeat/_native.py',
  'speechfeat/_pipeline.py',
  'speechfeat/_plan.py',
  'speechfeat/_tables.py',
  'speechfeat/py.typed',
  subdir: 'speechfeat')
