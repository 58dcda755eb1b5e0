"""Time and memory for each clip, beside SmolVLM2-256M-Video, each in a process of its own.

python benchmarks/captioning.py VIDEO...

The peer needs `pip install torchvision num2words`. It sees one frame a second, gets the same
allocator settings, and runs in bfloat16 where the processor has it. Both caption one clip to warm
up before the clock starts; decoding the videos is timed, and loading the models is not.
"""

import argparse
import json
import resource
import subprocess
import sys
import time
from collections.abc import Callable

Captioner = Callable[[list[str]], list[str]]
PEER = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"


def ours(precision: str | None) -> Captioner:
    import vidtell

    captioner = vidtell.load(device="cpu", precision=precision)
    return lambda videos: [caption.text for caption in captioner.caption_many(videos)]


def peer() -> Captioner:
    import av
    import numpy as np
    import torch
    from transformers import AutoModelForImageTextToText, AutoProcessor

    from vidtell.hardware import has_bfloat16, keep_freed_memory

    dtype = torch.bfloat16 if has_bfloat16(torch.device("cpu")) else torch.float32
    processor = AutoProcessor.from_pretrained(PEER)
    model = AutoModelForImageTextToText.from_pretrained(PEER, dtype=dtype)
    keep_freed_memory()
    ask = {"type": "text", "text": "Describe this video in one short sentence."}
    prompt = processor.apply_chat_template(
        [{"role": "user", "content": [{"type": "video"}, ask]}], add_generation_prompt=True
    )

    def caption(video: str) -> str:
        frames = []
        with av.open(f"file:{video}") as container:
            for frame in container.decode(video=0):
                if frame.time >= len(frames):
                    frames.append(frame.to_ndarray(format="rgb24"))
        count = len(frames)
        about = {"total_num_frames": count, "fps": 1, "duration": count}
        inputs = processor(
            text=prompt,
            videos=[[np.stack(frames)]],
            video_metadata=[{**about, "frames_indices": list(range(count))}],
            do_sample_frames=False,
            return_tensors="pt",
        ).to(dtype)
        tokens = model.generate(**inputs, do_sample=False, max_new_tokens=40)
        return processor.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)

    return lambda videos: [caption(video) for video in videos]


def measure(system: str, videos: list[str]) -> None:
    captioner = peer() if system == "SmolVLM2" else ours(system.partition(" ")[2] or None)
    captioner(videos[:1])
    started = time.perf_counter()
    captions = captioner(videos)
    seconds = (time.perf_counter() - started) / len(videos)
    unit = 1 if sys.platform == "darwin" else 1024
    memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9
    print(json.dumps([seconds, memory, captions[0].strip()]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="+")
    parser.add_argument("--only", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.only:
        return measure(options.only, options.videos)
    print("| System | Seconds a clip | Times faster | Peak memory | First caption |")
    print("|---|---|---|---|---|")
    slowest = None
    for system in ("SmolVLM2", "vidtell", "vidtell float32"):
        command = [sys.executable, __file__, "--only", system, "--", *options.videos]
        seconds, memory, text = json.loads(subprocess.check_output(command).splitlines()[-1])
        slowest = slowest or seconds
        print(f"| {system} | {seconds:.2f} | {slowest / seconds:.1f} | {memory:.2f} GB | {text} |")


if __name__ == "__main__":
    main()
