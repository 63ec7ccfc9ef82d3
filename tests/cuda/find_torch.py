"""Says which PyTorch there is, or why its checks cannot run."""

from reporting import ON_STANDIN, cannot_run, figure, need

torch = need("torch")
if ON_STANDIN:
    cannot_run("it cannot use the stand-in")
if not torch.cuda.is_available():
    cannot_run("it finds no card")
figure("PyTorch", f"{torch.__version__}, with CUDA {torch.version.cuda}")
