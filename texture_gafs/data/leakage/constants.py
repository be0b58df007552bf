"""The constants of the search for dependent rows. `python -m benchmarks.ablation leakage` shows what each does."""

from dataclasses import dataclass


@dataclass(frozen=True)
class LeakageConstants:
    # What holding out must cost: in standard errors; as a share of the error, for an id and for any other guess; and,
    # for clusters that no clear gap ends, in R².
    least_z: float = 3.0
    least_share_of_id: float = 0.1
    least_share: float = 0.3
    least_loss: float = 0.5
    n_neighbours: int = 5
    # Where the means of adjacent levels differ by less than this share of what any two do, the effect is smooth.
    smoothness: float = 0.6
    # A column with fewer levels is as likely to be an honest factor.
    many_levels: int = 20
    # A class that is one cluster, or one level, is just a class.
    groups_a_class: float = 2.5
    # The share of a column's variance that fellows have in common: for an attribute, and on average for near-copies.
    attribute_likeness: float = 0.98
    copy_likeness: float = 0.5
    # So many expected ties between fellows are never all absent by chance.
    clear_count: float = 8.0
    # Rows with the same attributes must be so many times as common as by chance.
    profile_excess: float = 5.0
    # Ward's merging cost jumps by this factor where clusters end.
    cluster_gap: float = 1.6
    # Without such a gap, a row's nearest neighbour must be this near, squared, against that in a Gaussian cloud.
    lumpiness: float = 0.5
    # In a series, a measurement's squared step to the next row is at most this share of that to a row further on.
    series_step: float = 0.5
    # A column whose rank correlation with the order is higher is the one that the file was sorted on.
    sort_correlation: float = 0.8


LEAKAGE = LeakageConstants()
