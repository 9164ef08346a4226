"""A video file to a model's tensors. torchcodec decodes only the frames that the model takes.

python clip.py hf://Qwen/Qwen3-VL-2B-Instruct VIDEO
"""

import sys

import patchfeed
from torchcodec.decoders import VideoDecoder

model, file = sys.argv[1:]
processor = patchfeed.Preprocessor(f"{model}#video")
decoder = VideoDecoder(file)
about = {"total_num_frames": len(decoder), "fps": decoder.metadata.average_fps}
numbers = processor.sample_frames(about)
frames = decoder.get_frames_at(numbers).data
tensors = processor(videos=[frames], do_sample_frames=False, return_tensors="pt")
print(numbers, {name: tuple(tensor.shape) for name, tensor in tensors.items()})
