from matgate.cases.folder import SuitesFolder
from matgate.packages.resolve import resolve
from matgate.pipeline.compiling import CompilingRun
from matgate.settings import Settings


def cpu_run(cache, **settings):
    """The installed IREE on the shipped `cpu` runner, without expectations."""
    toolchain = resolve("installed", cache)
    return CompilingRun(toolchain, Settings(cache=cache, **settings), runner=SuitesFolder().runner("cpu"))
