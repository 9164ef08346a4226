"""What makes one call of a Preprocessor quick changes no tensor."""

import gc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import patchfeed
import pytest
import torch
from PIL import Image
from support import assert_same, draw

KEEPS = {"image_processor_type": "ViTImageProcessor", "do_resize": False, "do_convert_rgb": True}


def arrangements(pixels):
    """The same (H, W, C) elements, in other places of memory."""
    yield pixels.transpose(2, 0, 1).copy().transpose(1, 2, 0)
    yield np.asfortranarray(pixels)
    for axis in (0, 1, 2, (0, 1, 2)):
        yield np.flip(np.flip(pixels, axis).copy(), axis)
    yield np.pad(pixels, ((1, 1), (2, 2), (0, 1)))[1:-1, 2:-2, :-1]
    yield pixels.repeat(2, 0).repeat(3, 1)[::2, ::3]
    yield np.frombuffer(b"." + pixels.tobytes(), pixels.dtype, offset=1).reshape(pixels.shape)


@pytest.mark.parametrize("channels", [1, 2, 3, 4])
@pytest.mark.parametrize(
    ("recipe", "dtype"), [(KEEPS, np.uint8), ("jtp3", np.uint16), ("jtp3", np.float32)]
)
def test_an_arrays_strides_change_nothing(recipe, dtype, channels):
    white = 1 if dtype == np.float32 else np.iinfo(dtype).max
    pixels = (np.random.default_rng(0).random((33, 131, channels)) * white).astype(dtype)
    preprocessor, layout = patchfeed.Preprocessor(recipe), {"input_data_format": "channels_last"}
    expected = preprocessor(pixels, **layout)
    for array in arrangements(pixels):
        assert (array == pixels).all()
        assert_same(preprocessor(array, **layout), expected)
    assert_same(
        preprocessor(pixels.transpose(2, 0, 1), input_data_format="channels_first"), expected
    )
    repeated = np.broadcast_to(pixels[:1, :, :1], pixels.shape)
    assert_same(preprocessor(repeated, **layout), preprocessor(repeated.copy(), **layout))


def test_a_pillow_image_is_its_pixels_wherever_it_holds_them():
    preprocessor, image = patchfeed.Preprocessor(KEEPS), draw(301, 299)
    expected = preprocessor(np.array(image))
    assert_same(
        preprocessor(torch.from_numpy(np.array(image)).movedim(2, 0).contiguous()), expected
    )
    assert_same(preprocessor(image), expected)
    for setting, value in [("block_size", 1 << 14), ("alignment", 64)]:
        before = getattr(Image.core, f"get_{setting}")()
        getattr(Image.core, f"set_{setting}")(value)
        try:
            assert_same(preprocessor(image.copy()), expected)
        finally:
            getattr(Image.core, f"set_{setting}")(before)


def test_memory_is_used_again_only_once_nothing_refers_to_it():
    preprocessor, wide, small = patchfeed.Preprocessor("siglip2"), draw(400, 300), draw(40, 90)
    first = preprocessor(wide, return_tensors="pt").pixel_values
    address, row, kept = first.data_ptr(), first[0, -30], first[0, -30].clone()
    assert kept.any()
    del first
    gc.collect()
    second = preprocessor(small, return_tensors="pt")
    assert second.pixel_values.data_ptr() != address
    assert (row == kept).all()

    row.fill_(7)
    del row
    third = preprocessor(small, return_tensors="pt")
    assert third.pixel_values.data_ptr() == address
    assert_same(third, second)


def test_threads_never_get_each_others_memory():
    preprocessor = patchfeed.Preprocessor("qwen2-vl")
    pictures = [draw(200 + 9 * seed, 200, seed=seed) for seed in range(8)]
    expected = [preprocessor(picture) for picture in pictures]
    with ThreadPoolExecutor(8) as threads:
        list(
            threads.map(
                lambda n: assert_same(preprocessor(pictures[n % 8]), expected[n % 8]), range(96)
            )
        )
