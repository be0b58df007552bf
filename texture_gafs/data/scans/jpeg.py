"""A plugin for pydicom, through imagecodecs, for the compressions that it cannot undo, or not within bounds."""

from typing import Any

import imagecodecs
from pydicom import uid
from pydicom.pixels import get_decoder

_DECODERS: dict[str, Any] = {
    **dict.fromkeys((uid.JPEGExtended12Bit, uid.JPEGLossless, uid.JPEGLosslessSV1), imagecodecs.jpeg_decode),
    **dict.fromkeys((uid.JPEGLSLossless, uid.JPEGLSNearLossless), imagecodecs.jpegls_decode),
    **dict.fromkeys((uid.HTJ2K, uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL), imagecodecs.jpeg2k_decode),
}


def is_available(transfer_syntax: str) -> bool:
    return transfer_syntax in _DECODERS


def plugin_for(transfer_syntax: str) -> str:
    """Empty where pydicom may choose."""
    return __name__ if is_available(transfer_syntax) else ""


def decode_frame(frame: bytes, runner: Any) -> bytes:
    # With `out`, a frame that is larger than its header says is refused before it is decoded.
    pixels = _DECODERS[runner.transfer_syntax](frame, out=bytearray(runner.frame_length()))
    runner.set_option("bits_allocated", 8 * pixels.itemsize)
    return pixels.tobytes()


for _syntax in _DECODERS:
    get_decoder(_syntax).add_plugin(__name__, (__name__, decode_frame.__name__))
