"""Every family, in the order of its stage in dvc.yaml."""

from cogledger.catalog.families.augmentation import AUGMENTATION
from cogledger.catalog.families.baseline import BASELINE
from cogledger.catalog.families.control import CONTROL
from cogledger.catalog.families.custom import CUSTOM
from cogledger.catalog.families.ensemble import ENSEMBLE
from cogledger.catalog.families.fusion import FUSION
from cogledger.catalog.families.recurrence import RECURRENCE

FAMILIES = {
    family.name: family
    for family in (BASELINE, CONTROL, FUSION, RECURRENCE, AUGMENTATION, ENSEMBLE, CUSTOM)
}
