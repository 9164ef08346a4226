"""Packed rows, and the example that trains on them."""

import json
import runpy
import sys

import patchfeed
import pytest
import tokenizers
import torch
import transformers
from PIL import Image
from support import ROOT, draw, keys_of

BUDGET = 96
MARKS = ["<|pad|>", "<|image_pad|>", "<|video_pad|>", "<|vision_start|>", "<|vision_end|>"]
TEMPLATE = (
    "{% for turn in messages %}{{ turn.role }} {% for part in turn.content %}"
    "{{ part.text or '<|vision_start|><|image_pad|><|vision_end|>' }} {% endfor %}{% endfor %}"
)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("conversations"), []
    for n in range(9):
        draw(56 + 14 * n, 170 - 13 * n, seed=n).save(folder / f"{n}.{['jpg', 'png'][n % 2]}")
    names = sorted(path.name for path in folder.iterdir())
    for n in range(30):
        images = [names[(n + 4 * at) % 9] for at in range(n % 4)]
        words = " ".join(str(n * at % 11) for at in range(1 + n % 13))
        content = [{"type": "image"}] * len(images) + [{"type": "text", "text": words}]
        turns = [{"role": "user", "content": content}]
        rows.append({"n": n, "images": images, "messages": turns, "about": {"words": n % 13}})
    (folder / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return folder / "rows.jsonl"


def packed(table, text_tokens="about.words", **options):
    options = {"pack_tokens": BUDGET, "shuffle": 1} | options
    return patchfeed.Loader(table, "qwen2-vl", text_tokens=text_tokens, **options)


@pytest.mark.parametrize("stream", [False, True])
def test_ranks_share_the_rows_and_a_position_resumes_them(table, stream):
    whole = list(packed(table, pack_rows=2, stream=stream))
    assert sorted(fields["n"] for batch in whole for fields in batch.fields) == list(range(30))
    for batch in whole:
        ends = [0, 0]
        for span, fields, pictures in zip(
            batch.spans, batch.fields, batch.token_counts, strict=True
        ):
            assert (span.offset, span.length) == (ends[span.row], fields["n"] % 13 + pictures)
            ends[span.row] += span.length
        assert max(ends) <= BUDGET

    ranks = [packed(table, pack_rows=2, stream=stream, shard=(rank, 2)) for rank in range(2)]
    assert [keys_of([next(iter(rank))]) for rank in ranks] == [whole[0].keys, whole[1].keys]
    resumed = packed(table, pack_rows=2, stream=stream)
    resumed.load_state_dict(ranks[0].state_dict())
    assert [(it.keys, it.spans) for it in resumed] == [(it.keys, it.spans) for it in whole[2:]]
    assert keys_of(resumed) != keys_of(whole)
    with pytest.raises(patchfeed.Error, match="packed otherwise"):
        other = packed(table, pack_rows=3, stream=stream)
        other.load_state_dict(ranks[0].state_dict())
        next(iter(other))


def test_each_way_to_count_gives_the_same_rows_and_a_bad_count_costs_its_sample(table):
    counts = [n % 13 for n in range(30)]
    ways = ["about.words", counts, torch.tensor(counts), lambda it: it["n"] % 13]
    first, *others = ([it.keys for it in packed(table, way)] for way in ways)
    assert others == [first] * 3

    def count(fields):
        return {0: BUDGET, 4: BUDGET + 1, 5: -1}.get(fields["n"], 1 // (fields["n"] != 6))

    errors = {error.key[-2:]: str(error) for it in packed(table, count) for error in it.errors}
    assert sorted(errors) == [":5", ":6", ":7"]
    assert "97 tokens and its pictures 0, over pack_tokens (96)" in errors[":5"]
    assert "ZeroDivisionError" in errors[":7"]
    with pytest.raises(SystemExit):
        packed(table, sys.exit)
    with pytest.raises(patchfeed.OptionError, match="2 text_tokens for 30 samples"):
        packed(table, [1, 2])


def tiny_model(folder):
    words = [*MARKS, "user", *map(str, range(11))]
    vocabulary = tokenizers.models.WordLevel({word: at for at, word in enumerate(words)}, MARKS[0])
    plain = tokenizers.Tokenizer(vocabulary)
    plain.pre_tokenizer = tokenizers.pre_tokenizers.WhitespaceSplit()
    plain.add_special_tokens(MARKS)
    processor = transformers.Qwen2VLProcessor(
        transformers.Qwen2VLImageProcessor(),
        transformers.PreTrainedTokenizerFast(tokenizer_object=plain, pad_token=MARKS[0]),
        transformers.Qwen2VLVideoProcessor(),
        TEMPLATE,
    )
    text = {"vocab_size": len(words), "hidden_size": 32, "intermediate_size": 32}
    text |= {"num_hidden_layers": 2, "num_attention_heads": 2, "num_key_value_heads": 2}
    text |= {"rope_parameters": {"rope_type": "default", "mrope_section": [2, 3, 3]}}
    # Large weights make the loss depend on every position and pixel.
    text |= {"initializer_range": 0.5, "bos_token_id": 0, "eos_token_id": 0}
    vision = {"depth": 1, "embed_dim": 16, "hidden_size": 32, "num_heads": 2}
    names = ["image_token_id", "video_token_id", "vision_start_token_id", "vision_end_token_id"]
    ids = {name: at for at, name in enumerate(names, 1)}
    config = transformers.Qwen2VLConfig(text_config=text, vision_config=vision, **ids)
    torch.manual_seed(0)
    model = transformers.Qwen2VLForConditionalGeneration(config)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return processor, model


def test_the_examples_losses_are_those_of_the_processors_padded_batches(
    table, tmp_path, monkeypatch, capsys
):
    processor, model = tiny_model(tmp_path)
    example = runpy.run_path(str(ROOT / "examples/python/vision_language.py"))
    monkeypatch.setattr(sys, "argv", ["", str(table), str(tmp_path), "--tokens=128", "--rows=2"])
    example["main"]()
    ours = [float(line.split()[-1]) for line in capsys.readouterr().out.splitlines()]

    rows, theirs = [*map(json.loads, table.read_text().splitlines())], []
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-5)
    options = {"shuffle": 42, "pack_tokens": 128, "pack_rows": 2}
    for batch in example["open_loader"](table, processor, **options):
        own = [rows[index] for index in batch.indices]
        images = [Image.open(table.parent / name) for row in own for name in row["images"]]
        text = [processor.apply_chat_template(row["messages"]) for row in own]
        inputs = processor(text=text, images=images or None, padding=True, return_tensors="pt")
        loss = model(**inputs, labels=inputs.input_ids.masked_fill(inputs.input_ids < 2, -100)).loss
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        theirs.append(loss.item())
    assert len(theirs) > 3
    assert ours == pytest.approx(theirs, rel=1e-5)
