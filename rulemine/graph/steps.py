"""A step is a relation with a direction: step 2r walks relation r forwards, and 2r + 1 backwards.

These functions take a number or an array, in Python or in a kernel.

>>> step = backwards(3)
>>> relation_of(step), is_backwards(step), inverse(step) == forwards(3)
(3, True, True)
"""

from typing import Any

from rulemine.compiled import jitable

NO_STEP = -1


@jitable
def forwards(relation: Any) -> Any:
    return 2 * relation


@jitable
def backwards(relation: Any) -> Any:
    return 2 * relation + 1


@jitable
def inverse(step: Any) -> Any:
    return step ^ 1


@jitable
def relation_of(step: Any) -> Any:
    return step >> 1


@jitable
def is_backwards(step: Any) -> Any:
    return step & 1 == 1
