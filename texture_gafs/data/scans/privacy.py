"""Keep headers out of messages. The readers quote them in warnings, logs and exceptions, patients' names included."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from texture_gafs.errors import InputError
from texture_gafs.utils.parallel import SharedContext

_READERS = ("highdicom", "nibabel", "nrrd", "pydicom", "tifffile", __name__.rpartition(".")[0])


@contextmanager
def _silence() -> Iterator[None]:
    with ExitStack() as stack, warnings.catch_warnings():
        for name in _READERS:
            warnings.filterwarnings("ignore", module=name)
            logger = logging.getLogger(name)
            stack.callback(setattr, logger, "propagate", logger.propagate)
            stack.callback(logger.setLevel, logger.level)
            logger.propagate = False  # since importing pydicom resets its level
            logger.setLevel(logging.CRITICAL + 1)
        yield


silent_readers = SharedContext(_silence)


@contextmanager
def in_own_words() -> Iterator[None]:
    """Whatever goes wrong inside becomes an InputError that quotes no reader."""
    try:
        with silent_readers:
            yield
    except InputError:
        raise
    except ImportError:
        raise InputError("reading it needs more: pip install 'texture-gafs[medical]'.") from None
    except MemoryError:
        raise InputError("it claims more voxels than fit in memory.") from None
    except (FileNotFoundError, PermissionError) as error:
        raise InputError(f"it cannot be opened, or a file that it needs: {error.strerror}.") from None
    except Exception:  # each reader has exceptions of its own
        raise InputError("it is damaged, cut short or of an unknown kind.") from None


@contextmanager
def reading(what: object) -> Iterator[None]:
    """Tells any failure in our own words, under the name of the file."""
    try:
        with in_own_words():
            yield
    except InputError as error:
        raise InputError(f"Cannot use {what}: {error}") from None
