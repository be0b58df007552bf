"""From file to radiomics features on one thread, beside the peers: python -m benchmarks.scans DATA [PYTHON].

PYTHON is an interpreter that has Pictologics, which needs Python 3.12. It runs this file too.
"""

import logging
import os
import subprocess
import sys
import timeit
import warnings
from collections.abc import Callable
from pathlib import Path

Extract = Callable[[str, str], object]


def ours() -> Extract:
    from texture_gafs import workflows

    return lambda image, mask: workflows.extract(image, "ibsi", masks=mask, spacing=2, levels=32)


def pyradiomics() -> Extract:
    import SimpleITK
    from radiomics import featureextractor, setVerbosity

    setVerbosity(logging.ERROR)
    SimpleITK.ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    settings = {"resampledPixelSpacing": [2, 2, 2], "interpolator": "sitkLinear", "binCount": 32}
    return featureextractor.RadiomicsFeatureExtractor(**settings, additionalInfo=False).execute


def pictologics() -> Extract:
    from pictologics import RadiomicsPipeline

    families = ["intensity", "morphology", "texture", "histogram"]
    features = {"families": families, "include_spatial_intensity": False, "include_local_intensity": False}
    steps = {
        "resample": {"new_spacing": (2, 2, 2), "interpolation": "linear"},
        "discretise": {"method": "FBN", "n_bins": 32},
        "extract_features": features,
    }
    pipeline = RadiomicsPipeline()
    pipeline.add_config("timed", [{"step": step, "params": params} for step, params in steps.items()])
    return lambda image, mask: pipeline.run(image, mask, config_names=["timed"])


def seconds(extract: Extract, data: str) -> float:
    images = sorted(map(str, Path(data).glob("scans/sarcoma/*/[CM]*_image.nii.gz")))
    return min(
        timeit.repeat(lambda: [extract(each, each.replace("_image", "_mask")) for each in images], number=1, repeat=3)
    )


def main(data: str, python: str = "") -> None:
    warnings.simplefilter("ignore")
    os.environ.update(OMP_NUM_THREADS="1", NUMBA_NUM_THREADS="1", PYTHONPATH="")
    if python == "--pictologics":
        print(seconds(pictologics(), data))
        return
    times = {"ours": seconds(ours(), data), "pyradiomics": seconds(pyradiomics(), data)}
    if python:
        command = [python, "-P", __file__, data, "--pictologics"]
        times["Pictologics"] = float(subprocess.check_output(command, text=True).split()[-1])
    print("| The ten scans | Seconds | Times ours |\n|---|---|---|")
    for name, taken in times.items():
        print(f"| {name} | {taken:.2f} | {taken / times['ours']:.1f} |")


if __name__ == "__main__":
    main(*sys.argv[1:])
