"""Pictures with objects and masks, in each form that datasets have."""

import io
import json
import tarfile

import datasets
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from PIL import Image
from support import draw

SIZES = [(96, 64), (61, 83), (120, 50), (70, 70)]
CLASSES = {1: "ant", 3: "bee", 8: "cat"}


def png(picture):
    file = io.BytesIO()
    picture.save(file, "PNG")
    return file.getvalue()


def objects_of(number, size, random):
    """COCO's annotations, each with a polygon that fills much of its box."""
    found = []
    for at in range(number % 4):
        corner, sides = random.uniform(0, 0.4, 2) * size, random.uniform(0.3, 0.6, 2) * size
        shares = np.array([[0, 0.3], [0.6, 0], [1, 0.8], [0.5, 0.5], [0.2, 1]])
        found.append(
            {
                "id": 100 * number + at,
                "image_id": 10 + number,
                "category_id": [*CLASSES][(number + at) % 3],
                "bbox": [*corner.tolist(), *sides.tolist()],
                "area": sides.prod().item() / 2,
                "iscrowd": 0,
                "segmentation": [(corner + shares * sides).flatten().tolist()],
            }
        )
    return found


def mask_of(size, random, classes=(0, 1, 2, 5, 255)):
    coarse = Image.fromarray(random.choice(np.uint8(classes), (5, 7)))
    return coarse.resize(size, Image.Resampling.NEAREST)


def with_palette(mask):
    coloured = mask.copy()
    coloured.putpalette([(37 * level) % 256 for level in range(768)])
    return coloured


class Annotated:
    def __init__(self, folder, sizes=SIZES):
        random, self.folder = np.random.default_rng(1), folder
        self.pictures = [draw(*size, seed=n) for n, size in enumerate(sizes)]
        self.objects = [objects_of(n, size, random) for n, size in enumerate(sizes)]
        self.masks = [mask_of(size, random) for size in sizes]

    @property
    def annotations(self):
        """As an image processor takes them."""
        return [{"image_id": 10 + n, "annotations": it} for n, it in enumerate(self.objects)]

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def files(self, pattern, contents):
        """Writes one for each picture, and gives their folder."""
        paths = [self.write(pattern.format(n), it) for n, it in enumerate(contents)]
        return paths[0].parent

    def images(self, folder="images"):
        return self.files(folder + "/{}.png", map(png, self.pictures))

    def coco(self, name="annotations/instances_val.json", folder="val"):
        self.images(folder)
        images = [
            {"id": 10 + n, "file_name": f"{n}.png", "width": it.width, "height": it.height}
            for n, it in enumerate(self.pictures)
        ]
        # Those of one picture lie apart, and before their images.
        listed = sorted((it for own in self.objects for it in own), key=lambda it: it["id"] % 100)
        categories = [{"id": number, "name": name} for number, name in CLASSES.items()]
        about = {"text": 'a "quote", a ] and \\', "images": [{"id": 10}]}
        whole = {"info": about, "annotations": listed, "images": images, "categories": categories}
        return self.write(name, json.dumps(whole, indent=1))

    def columns(self):
        """Each picture's objects as the hub has them."""
        keys = {"id": "id", "area": "area", "bbox": "bbox", "category": "category_id"}
        return [
            {ours: [it[key] for it in own] for ours, key in keys.items()} for own in self.objects
        ]

    def table(self, name, **columns):
        cells = [{"bytes": png(it), "path": None} for it in self.pictures]
        table, path = pa.table({**columns, "image": cells}), self.folder / name
        if name.endswith(".parquet"):
            pq.write_table(table, path, row_group_size=3)
        else:
            with pa.ipc.new_file(path, table.schema) as writer:
                writer.write_table(table)
        return path

    def mask_cells(self):
        return [{"bytes": png(with_palette(it)), "path": None} for it in self.masks]

    def tar(self, extension, contents):
        with tarfile.open(self.folder / "a.tar", "w") as archive:
            for n, (picture, content) in enumerate(zip(self.pictures, contents, strict=True)):
                for name, data in (f"{n}.{extension}", content), (f"{n}.png", png(picture)):
                    archive.add(self.write(f"members/{name}", data), name)
        return self.folder / "a.tar"

    def yolo_texts(self, polygons=False):
        def line(found, size):
            x, y, width, height = found["bbox"]
            box = [x + width / 2, y + height / 2, width, height]
            shares = np.reshape(found["segmentation"] if polygons else box, (-1, 2)) / size
            return " ".join(map(str, [found["category_id"], *shares.flatten()])) + "\n"

        pairs = zip(self.objects, self.pictures, strict=True)
        return ["".join(line(it, picture.size) for it in own) for own, picture in pairs]


def as_lines(data, **columns):
    data.images()
    rows = [{"image": f"images/{n}.png"} | {k: v[n] for k, v in columns.items()} for n in range(4)]
    return data.write("a.jsonl", "\n".join(map(json.dumps, rows)))


IDS = [10, 11, 12, 13]
BOXES = {
    "coco": lambda data: data.coco(),
    "coco beside its pictures": lambda data: data.coco("x/_annotations.coco.json", "x"),
    "parquet": lambda data: data.table("a.parquet", image_id=IDS, objects=data.columns()),
    "arrow": lambda data: data.table("a.arrow", image_id=IDS, annotations=data.objects),
    "lines": lambda data: as_lines(data, image_id=IDS, things=data.columns()),
    "tar": lambda data: data.tar("json", map(json.dumps, data.annotations)),
}


def in_folders(data, name="masks"):
    data.files(name + "/val/{}.png", (it["bytes"] for it in data.mask_cells()))
    return data.images("images/val").parents[1]


def as_csv(data):
    rows = "".join(f"masks/val/{n}.png;images/val/{n}.png\n" for n in range(4))
    return in_folders(data) and data.write("a.csv", "mask_path;image\n" + rows)


MASKS = {
    "parquet": lambda data: data.table("a.parquet", annotation=data.mask_cells()),
    "arrow": lambda data: data.table("a.arrow", label=data.mask_cells()),
    "folders": in_folders,
    "csv": as_csv,
    "tar": lambda data: data.tar("seg.png", map(png, data.masks)),
    "datasets": lambda data: datasets.Dataset.from_dict(
        {"image": data.pictures, "mask": data.masks}
    ),
}
