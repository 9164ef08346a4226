"""A prefetching image-to-patch data loader for vision transformers, with transformers' tensors."""

from . import hdf5
from ._batch import Batch, Span, Tensors
from ._dataset import ClassFolder, Dataset
from ._errors import Error, Failure, InputError, OptionError
from ._loader import Loader
from ._patchfeed import VERSION
from ._preprocessor import Preprocessor

__version__ = VERSION
__all__ = [
    "Batch",
    "ClassFolder",
    "Dataset",
    "Error",
    "Failure",
    "InputError",
    "Loader",
    "OptionError",
    "Preprocessor",
    "Span",
    "Tensors",
    "hdf5",
]
