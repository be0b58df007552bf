"""Choose a selector's route: elimination by the additive model's own objective, or a wrapper search."""

from texture_gafs.criteria import SmoothAccuracy
from texture_gafs.criteria.estimator import Parsimonious
from texture_gafs.errors import InputError
from texture_gafs.search import Genetic, Search
from texture_gafs.search.driver import Limits
from texture_gafs.selection.base import MOST_SPARSE_COLUMNS, Run, Setting, is_too_sparse
from texture_gafs.selection.elimination import Elimination, EliminationPath, EliminationRun, judge_for
from texture_gafs.selection.seeded_genetic import SeededGeneticRun
from texture_gafs.selection.wrapper import WrapperRun


def choose_run(setting: Setting, search: Search | None, limits: Limits, is_dependent: bool) -> Run:
    """With no `search`, it is elimination wherever a search could not better that, and otherwise `Genetic`.

    `is_dependent` says that the rows overstate their evidence, so that only folds can judge a subset.
    """
    problem = setting.problem
    criterion = setting.criterion
    if not isinstance(criterion, Parsimonious) and isinstance(search, Elimination):
        raise InputError("Elimination needs the criterion SmoothAccuracy or EstimatorScore.")
    if is_too_sparse(problem) and isinstance(search, Elimination):
        raise InputError(f"Elimination takes at most {MOST_SPARSE_COLUMNS:,} sparse columns. Leave `search` unset.")
    if not isinstance(criterion, Parsimonious) or not isinstance(search, Elimination | Genetic | None):
        return WrapperRun(setting, search or Genetic())

    has_own_seeds = criterion.component_prior and not isinstance(search, Elimination)
    judge = None if has_own_seeds else judge_for(problem)
    path = EliminationPath(judge, setting.make_space(), criterion.parsimony)
    is_own_judge = judge is not None and SmoothAccuracy.suits_rules(problem)
    # On independent rows the objective is a better judge than any folds, and a quicker one.
    trusts_objective = is_own_judge and isinstance(criterion, SmoothAccuracy) and not is_dependent
    if search is None:
        has_budget = limits.max_evaluations is not None or limits.max_time is not None
        is_noise = judge is not None and is_own_judge and not judge.has_signal
        is_settled = (trusts_objective or is_noise) and not path.leaves_room_for_search(len(problem.y))
        search = Elimination() if is_settled and not has_budget else Genetic()
    if isinstance(search, Elimination):
        return EliminationRun(setting, search, path)
    return SeededGeneticRun(setting, search, path, trusts_objective)
