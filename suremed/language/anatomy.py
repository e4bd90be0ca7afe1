"""Words that tell which part of the body a report or an examination is about."""

from suremed.language.normalising import phrases

CHEST = phrases(
    r"chest|th?[oó]ra[xc]\w*|torace|cxr|lungs?|pulmon\w+|cardio\w+|cardiac|heart|pleur\w+|mediastin\w+|ribs?",
    r"lobes?|hil(?:ar?|um)|\w*diaphragm\w*|pneumo\w+|aort\w+|stern\w+|carina|trache\w+|\w*basi?l?a[lr]",
)
NEAR_CHEST = phrases(
    r"(?:thoracic|cervical|[ct])[ -]spine|spine|shoulders?|humerus|clavicles?|scapula|neck|abdom\w+|kub",
    r"breasts?|mammo\w+|echocardio\w+|liver|renal|thyroid",
)
"""A chest report may mention these, but an examination of them is no prior."""
ELSEWHERE = phrases(
    r"knees?|hands?|wrists?|elbows?|forearms?|ankles?|foot|feet|toes?|fingers?|thumbs?|hips?|pelvi[sc]",
    r"femur|femoral (?:neck|head|shaft)|tibial?|fibula|patellar?|radius|ulnar?|malleol\w+|scaphoid|"
    r"calcane\w+",
    r"(?:meta)?(?:carp|tars)als?|phalan\w+|skull|brain|intracranial|head(?= ct| mri?)|(?<=ct )head|sinuses",
    r"lumbar spine|l-spine|lumbosacral|sacrum|mandible|facial bones",
)
