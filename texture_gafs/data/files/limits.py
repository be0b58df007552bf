"""How much a file may hold. Each limit is checked before the work that it guards."""

from texture_gafs.errors import InputError

LIMITS = {
    "pixels": 160_000_000,
    "bands": 1_000,
    "samples": 2_000_000_000,
    "rows": 10_000_000,
    "columns": 50_000,
    "cells": 200_000_000,
    "classes": 1_000,
}


def check_limit(what: str, count: int, where: object) -> None:
    if count > LIMITS[what]:
        raise InputError(f"{where} has more than the limit of {LIMITS[what]:,} {what}.")
