"""Words that tell which part of the body a report or an examination is about."""

import re


def _words(*alternatives: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{'|'.join(alternatives)})\b", re.I)


CHEST = _words(
    r"chest|th?[oó]ra[xc]\w*|torace|cxr|lungs?|pulmon\w+|cardio\w+|cardiac|heart|pleur\w+|mediastin\w+|ribs?",
    r"lobes?|hil(?:ar?|um)|\w*diaphragm\w*|pneumo\w+|aort\w+|stern\w+|carina|trache\w+|\w*basi?l?a[lr]",
)
NEAR_CHEST = _words(
    r"(?:thoracic|cervical|[ct])[ -]spine|spine|shoulders?|humerus|clavicles?|scapula|neck|abdom\w+|kub",
    r"breasts?|mammo\w+|echocardio\w+|liver|renal|thyroid",
)
"""A chest report may mention these, but an examination of them is no prior."""
ELSEWHERE = _words(
    r"knees?|hands?|wrists?|elbows?|forearms?|ankles?|foot|feet|toes?|fingers?|thumbs?|hips?|pelvi[sc]",
    r"femur|femoral (?:neck|head|shaft)|tibial?|fibula|patellar?|radius|ulnar?|malleol\w+|scaphoid|"
    r"calcane\w+",
    r"(?:meta)?(?:carp|tars)als?|phalan\w+|skull|brain|intracranial|head(?= ct| mri?)|(?<=ct )head|sinuses",
    r"lumbar spine|l-spine|lumbosacral|sacrum|mandible|facial bones",
)


def names_chest(description: str) -> bool:
    """Whether an examination's name, such as "XR_CHEST" or "CHESTABDOMEN", includes the chest."""
    return bool(CHEST.search(NEAR_CHEST.sub("", re.sub("(?i)chest|_", r" \g<0> ", description))))
