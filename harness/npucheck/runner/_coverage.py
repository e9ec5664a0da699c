"""The branches of each function of the code under test, and those that no judged call took."""

from collections.abc import Collection
from itertools import groupby
from pathlib import Path

from npucheck.build._branches import Branch, BranchMap
from npucheck.report._model import FileCoverage


def coverage(elf: Path, folder: Path, taken: Collection[int], *, whole: bool) -> list[FileCoverage]:
    """Unless the run was `whole`, it leaves out the functions that no call entered."""
    branch_map = BranchMap(elf, folder)
    reached, rows = branch_map.at(taken), []
    for (file, function), found in groupby(sorted(branch_map.branches, key=_owner), _owner):
        branches = set(found)
        lines = {branch.line for branch in branches}
        missed = {branch.line for branch in branches - reached}
        if whole or branches & reached:
            row = FileCoverage(
                file=file,
                function=function,
                lines=len(lines),
                lines_reached=len(lines - missed),
                branches=len(branches),
                branches_reached=len(branches & reached),
                missed_lines=sorted(missed),
            )
            rows.append(row)
    return rows


def _owner(branch: Branch) -> tuple[str, str]:
    return branch.file, branch.function
