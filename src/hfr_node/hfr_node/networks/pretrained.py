"""The two pretrained files of face recognition."""

from vedette_core.models.pretrained import MissingPretrainedError, Pretrained

__all__ = ["SFACE", "YUNET", "MissingPretrainedError"]

_SFACE = "opencv/face_recognition_sface", "face_recognition_sface_2021dec_int8bq.onnx"
_YUNET = "opencv/face_detection_yunet", "face_detection_yunet_2023mar_int8bq.onnx"
_REMEDY = (
    f"Put {_SFACE[1]} from https://huggingface.co/{_SFACE[0]} and {_YUNET[1]} from "
    f"https://huggingface.co/{_YUNET[0]} in one folder, and set VEDETTE_MODELS to it."
)
SFACE = Pretrained(
    *_SFACE, "fb143eea07838aa532d1c95df5f69899974ea0140e1fba05e94204be13ed74ee", _REMEDY
)
YUNET = Pretrained(
    *_YUNET, "49f000ec501fef24739071fc7e68267d32209045b6822c0c72dce1da25726f10", _REMEDY
)
