"""Public benchmark graphs by name, downloaded once and checked against their hashes."""

import logging
import os
from pathlib import Path

from rulemine.errors import InputError

_BASE_URL = "https://raw.githubusercontent.com"
_CONVE = "TimDettmers/ConvE/f3c0eb286025410fa5b4c04696c918264163d0ca"
_CODEX = "tsafavi/codex/3132e426c2a6b643b70bad679905a3a6270be440/data/triples"

DATASETS: dict[str, tuple[str, dict[str, str]]] = {
    "fb15k-237": (
        _CONVE,
        {"FB15k-237.tar.gz": "311df7930f842a02979eaa7a802484a6afe62303c07f915f1e6edbc30cbe05e8"},
    ),
    "wn18rr": (
        _CONVE,
        {"WN18RR.tar.gz": "1eb9152f804c140d163462c0d49f65e5a0b30ab5fbb375c5e3353c11a6249060"},
    ),
    "umls": (
        _CONVE,
        {"umls.tar.gz": "26223aa91f0ec8db2324e0f489b9a4425e04d1d0df72ce5cfd62af4b91aee6fd"},
    ),
    "codex-s": (
        _CODEX,
        {
            "codex-s/train.txt": "64f93b7f314f3936a6f65739721429db3f6a7c8f5a1e1104ec3bb544f7434f59",
            "codex-s/valid.txt": "3831c0e57daef03c3a18cdd1a72e370b496f696c5218883d35c7d2ab8a6a772c",
            "codex-s/test.txt": "27127fcb34688c4778e88a39ef3c9b540807da846021e9d9685660ac1838aca1",
        },
    ),
    "codex-m": (
        _CODEX,
        {
            "codex-m/train.txt": "d99c3437ab51690391a26d96976adf6e5494dba7ef6902e77000551bfa566556",
            "codex-m/valid.txt": "11c323096367354940846b9ed940c5dabddc1d20a70474222babe7e7fd28b28d",
            "codex-m/test.txt": "0575ce05e4ce915e395bb4f708e8df9547989dd4c8c71407cbfd78c19daffcf7",
        },
    ),
}


def fetch(name: str) -> list[Path]:
    """The data set's files, in the cache."""
    import pooch  # it brings an HTTP library, which reading a file has no use for

    place, hashes = DATASETS[name]
    cache = Path(os.environ.get("RULEMINE_CACHE") or pooch.os_cache("rulemine")).expanduser()
    base_url = (os.environ.get("RULEMINE_DATA_URL") or _BASE_URL).rstrip("/")
    logger = pooch.get_logger()
    level = logger.level
    logger.setLevel(logging.ERROR)
    try:
        for file, digest in hashes.items():
            url, path = f"{base_url}/{place}/{file}", cache / file
            pooch.retrieve(url, f"sha256:{digest}", fname=path.name, path=path.parent)
    except (OSError, ValueError) as error:
        cause = "its SHA-256 is wrong" if "SHA256" in str(error) else type(error).__name__
        wanted = "".join(f"\n  {base_url}/{place}/{file}\n    as {cache / file}" for file in hashes)
        raise InputError(f"Can't download {name} ({cause}). Save it yourself:{wanted}") from error
    finally:
        logger.setLevel(level)
    return [cache / file for file in hashes]
