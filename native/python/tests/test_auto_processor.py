"""A Preprocessor takes the place of the image processor inside a model's processor."""

import numpy as np
import patchfeed
import pytest
import tokenizers
import torch
import transformers as t
from support import assert_same, draw

SMALL_TILES = {"size": {"longest_edge": 200}, "max_image_size": {"longest_edge": 64}}
SPECIAL = {
    "image_token": "<image>",
    "video_token": "<video>",
    "boi_token": "<boi>",
    "eoi_token": "<eoi>",
    "start_image_token": "<img>",
    "end_image_token": "</img>",
    "context_image_token": "<image>",
}


def tokenizer():
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"?": 0, "a": 1, "b": 2}, "?"))
    words.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    return t.PreTrainedTokenizerFast(
        tokenizer_object=words,
        pad_token="<pad>",
        bos_token="<s>",
        eos_token="</s>",
        extra_special_tokens=SPECIAL,
    )


# Each makes a processor, and has the word that stands for a picture in its prompts.
PROCESSORS = {
    "clip": (lambda: t.CLIPProcessor(t.CLIPImageProcessor(), tokenizer()), ""),
    "siglip2": (lambda: t.Siglip2Processor(t.Siglip2ImageProcessor(), tokenizer()), ""),
    "llava": (lambda: t.LlavaProcessor(t.CLIPImageProcessor(), tokenizer(), 32), "<image>"),
    "llava-next": (
        lambda: t.LlavaNextProcessor(
            t.LlavaNextImageProcessor(size=336, crop_size=336), tokenizer(), 14
        ),
        "<image>",
    ),
    "qwen2-vl": (
        lambda: t.Qwen2VLProcessor(
            t.Qwen2VLImageProcessor(), tokenizer(), t.Qwen2VLVideoProcessor()
        ),
        "<image>",
    ),
    "idefics3": (
        lambda: t.Idefics3Processor(t.Idefics3ImageProcessor(**SMALL_TILES), tokenizer(), 4),
        "<image>",
    ),
    "gemma3": (lambda: t.Gemma3Processor(t.Gemma3ImageProcessor(), tokenizer()), "<boi>"),
    "mllama": (lambda: t.MllamaProcessor(t.MllamaImageProcessor(), tokenizer()), "<image>"),
    "mistral3": (
        lambda: t.PixtralProcessor(
            t.PixtralImageProcessor(), tokenizer(), 16, 2, image_token="<image>"
        ),
        "<image>",
    ),
    "internvl": (
        lambda: t.InternVLProcessor(
            t.GotOcr2ImageProcessor(size={"height": 64, "width": 64}),
            tokenizer(),
            t.InternVLVideoProcessor(),
            4,
        ),
        "<image>",
    ),
}


@pytest.mark.parametrize("name", PROCESSORS)
def test_the_processor_gives_the_same_inputs(name, tmp_path):
    make, word = PROCESSORS[name]
    make().save_pretrained(tmp_path)
    draw(70, 180, 4).save(path := str(tmp_path / "picture.png"))
    images = [[draw(150, 60, seed=1), path], [np.array(draw(90, 90, seed=2))]]
    text = [f"{word} a {word} b", f"{word} b"]

    processor = t.AutoProcessor.from_pretrained(tmp_path)
    arguments = {"images": images, "text": text, "padding": True, "return_tensors": "pt"}
    expected = processor(**arguments)
    for recipe in (processor.image_processor, tmp_path):
        processor.image_processor = patchfeed.Preprocessor(recipe)
        assert_same(processor(**arguments), expected)


def test_the_processor_passes_on_keys_and_is_saved_whole(tmp_path):
    ours = patchfeed.Preprocessor(t.Siglip2ImageProcessor(image_mean=[0.1, 0.2, 0.3]))
    processor = t.Siglip2Processor(ours, tokenizer())
    arguments = {"images": draw(90, 70), "max_num_patches": 36, "return_tensors": "pt"}
    inputs = processor(**arguments)
    assert inputs.to(torch.float16)["pixel_values"].shape == (1, 36, 768)
    assert "spatial_shapes" in processor.model_input_names

    processor.save_pretrained(tmp_path)
    saved = t.AutoProcessor.from_pretrained(tmp_path)
    assert type(saved.image_processor) is t.Siglip2ImageProcessor
    assert_same(processor(**arguments), saved(**arguments))
