"""Phrases for what the 13 labels leave out, and for general statements that all is normal."""

import re

from suremed.language.normalising import gap, phrases
from suremed.language.terms import HEART, MEDIASTINUM
from suremed.vocabulary import Finding

ABNORMALITY = phrases(
    r"granulom\w+|calcifi\w+|calcium|histoplasm\w+|tubercul\w+|tb|sarcoid\w*|\w*adenopathy|lymph nodes?",
    r"degenerat\w+|spondyl\w+|\w*arthr(?:itis|itic|osis|opathy|oplasty)|\w*(?:osteo|desmo|entheso)phyt\w+",
    r"spur\w*|\w*scolio\w+|\w*curvature|kypho\w+|dish|hyperostosis|osteop[eo]\w+|deminerali\w+|senescent",
    r"deformit\w+|wedg\w+|compressions?|\w*listhesis|\w*sclero\w+|pectus|dislocat\w+|sublux\w+|height loss",
    r"tortu\w+|ecta(?:sia|tic)|unfold\w+|uncoil\w+|aneurysm\w*|athero\w+|dilat\w+|elongat\w+|dissection",
    r"(?:hyper|hypo|over|under) ?(?:inflat|expan|aerat|ventilat|lucen)\w+|emphysem\w+|copd|bull(?:ae?|ous)",
    rf"(?:low|lower|decreased|diminished|reduced|small|large|high|increased) {gap(2)}volumes?|volume loss",
    rf"volumes? {gap(3)}(?:low|decreased|diminished|reduced|increased)|(?:poor|shallow|limited) inspirat\w+",
    r"scar\w*|fibro\w+|bronchiecta\w+|bronchi(?:ol)?itis|cuffing|crowd\w+|coars\w+|reticul\w+|blebs?|cyst\w*",
    r"cavit(?:ary|ation|ating)|lucenc\w+|markings|trapping|flatten\w+|blunt\w+|eventrat\w+|tenting|elevat\w+",
    r"\w+(?:otomy|ectomy|plasty)|cabg|bypass|graft\w*|post ?(?:surg|op|trauma|radiat|proced)\w*|surg\w+",
    r"clips?|sutures?|staples?|wires?|hardware|fixation|fusion|screws?|rods?|prosthe\w+|implants?|anchors?",
    r"hernias?|promin\w+|enlarg\w+|widen\w+|thicken\w+|engorg\w+|fullness|indistinct\w*|obscur\w+|"
    r"irregular\w*",
    r"shift\w*|deviat\w+|narrow\w+|disten\w+|asymmetr\w+|distortion|retract\w+|convexity|exaggerat\w+",
    r"pneumo(?:peritoneum|mediastinum|pericardium)|free (?:\w+ )?(?:air|gas)|subcutaneous (?:air|gas)",
    r"pericardial (?:effusion|fluid)|hypertension|foreign bod\w+|bullets?|fragments?|metallic|piercings?",
    r"nipple shadows?|fat pads?|azygos (?:lobe|fissure)|cervical ribs?|dextrocardia|goit(?:er|re)|\w*stones?",
    r"metasta\w+|malignan\w+|cancer|aspiration|inflammat\w+|injur\w+|contusion|hematoma|obstruct\w+|"
    r"sequel\w+",
    r"(?:chronic|interstitial|age related|arthritic|bony|parenchymal) (?:\w+ ){0,2}(?:changes?|pattern)",
    r"diseases?|abnormal\w*|lesions?|mass(?:es)?|nodul\w+|densit\w+|swelling|air fluid levels?|streak\w+",
    r"marking|accentuat\w+|septal lines|myeloma|phleboliths?|\w+ostomy|lordosis|endplate|foci|interface|ring",
    r"cutaneous air|stool|contrast|pannus|habitus|generative changes|low lung",
    r"healed|callus|remote|increased|decreased|rotated|obes\w+|artifacts?|devices?|leads?|valves?|markers?",
)
"""Broad on purpose: a word that is wrongly caught costs a sentence, one that is missed invents a finding."""

BONES = r"(?:bones?|bony|osseo?us|skelet\w+|musculoskeletal|ribs?|spine|vertebra\w*|thoracic cage)"
UNLABELLED_TOPICS = {
    "free air": phrases(
        r"free (?:\w+ ){0,2}(?:air|gas)|pneumoperitoneum|(?:air|gas) (?:under|beneath|below)"
    ),
    "pneumomediastinum": phrases(r"pneumomediastinum|mediastinal (?:air|gas|emphysema)"),
    "lymph nodes and hila": phrases(r"\w*adenopathy|lymph nodes?|hil(?:a|um|ar)"),
    "aorta": phrases(r"aort(?:a|ic)|aneurysm"),
    "trachea": phrases(r"trachea|tracheal|airways?"),
    "bones": phrases(BONES),
    "soft tissues": phrases(r"soft tissues?|chest wall|subcutaneous"),
    "diaphragm": phrases(r"(?:hemi)?diaphragms?(?<!the diaphragm)|diaphragm(?= is)"),
    "upper abdomen": phrases(r"abdomen|bowel"),
    "tuberculosis": phrases(r"tubercul\w+|tb"),
    "foreign body": phrases(r"foreign (?:bod\w+|objects?)"),
    "emphysema": phrases(r"(?<!subcutaneous )emphysema|hyper(?:inflat|expan)\w+"),
}
WELL_PLACED = phrases(
    r"(?:appropriate|satisfactory|good|standard|expected|adequate|proper|correct)(?:ly)? "
    r"(?:position\w*|placed|placement|sited|locat\w+)|well (?:positioned|placed|sited)"
)
CALLED_NORMAL = phrases(
    r"(?<!not )(?:normal(?:ly)?|unremarkable|wnl|intact|(?<!without )(?<!no )clear(?! space)|midline|sharp|"
    r"maintained|preserved|nad)"
)

_AIRSPACE = frozenset(
    {Finding.LUNG_OPACITY, Finding.CONSOLIDATION, Finding.PNEUMONIA, Finding.ATELECTASIS, Finding.EDEMA}
)
_LUNG = _AIRSPACE | {Finding.LUNG_LESION}
_PLEURA = frozenset({Finding.PLEURAL_EFFUSION, Finding.PNEUMOTHORAX, Finding.PLEURAL_OTHER})
_ACUTE = _AIRSPACE | {Finding.PLEURAL_EFFUSION, Finding.PNEUMOTHORAX}
_SILHOUETTE = frozenset({Finding.CARDIOMEGALY, Finding.ENLARGED_CARDIOMEDIASTINUM})
_EVERYTHING = frozenset(Finding) - {Finding.SUPPORT_DEVICES}
_FAULT = r"(?:abnormalit\w+|diseases?|process(?:es)?|findings?|patholog\w+|injur\w+|lesions?)"
_CHEST = r"(?:(?:cardiopulmonary|cardiothoracic|intrathoracic|thoracic|chest|radiographic|cardiac|or|and) )*"

Rule = tuple[re.Pattern[str], frozenset[Finding]]

NORMAL_PARTS: tuple[Rule, ...] = (
    (phrases(r"lungs?(?! volumes?| vascul)|lobes?|parenchyma|bases"), _LUNG),
    (phrases(r"pleura|pleural (?:spaces?|surfaces?|cavit\w+)"), _PLEURA),
    (phrases(r"costophrenic|costodiaphragmatic|cp angles?"), frozenset({Finding.PLEURAL_EFFUSION})),
    (phrases(r"cardiomediastin\w+|cardio(?:thymic|pulmonary) silhouette"), _SILHOUETTE),
    (phrases(HEART, "cardiac"), frozenset({Finding.CARDIOMEGALY})),
    (phrases(MEDIASTINUM, "mediastinal"), frozenset({Finding.ENLARGED_CARDIOMEDIASTINUM})),
    (phrases(r"vascula\w+|vessels|pulmonary(?= (?:is|are|within|appear))"), frozenset({Finding.EDEMA})),
    (phrases(BONES), frozenset({Finding.FRACTURE})),
    (
        re.compile(
            r"\b(?:normal|unremarkable|clear) (?:chest|study|exam\w*|radiographs?|cxr|film)\b(?! wall)"
            r"|^(?:the )?(?:chest|study|exam\w*|cxr)(?: x ray| radiograph)?:? (?:is )?(?:normal|clear|"
            r"unremarkable)"
            r"|^(?:normal|unremarkable|nad|within normal limits)$"
        ),
        _EVERYTHING,
    ),
)
"""A part of the chest, and the findings that it cannot have if it is called normal."""

DENIED_IN_GENERAL: tuple[Rule, ...] = (
    (phrases(rf"(?:acute|active) {_CHEST}(?:pulmonary )?{_FAULT}|(?:acute|active) cardiopulmonary"), _ACUTE),
    (phrases(rf"(?:(?<=no )|(?<=of )|(?<=significant )){_CHEST}(?:abnormalit\w+|disease)"), _EVERYTHING),
    (phrases(rf"(?<!acute )(?<!active )(?<!interstitial )(?:lung|pulmonary|parenchymal) {_FAULT}"), _LUNG),
    (phrases(rf"pleural {_FAULT}"), _PLEURA),
    (phrases(rf"{BONES} {gap(2)}{_FAULT}"), frozenset({Finding.FRACTURE})),
    (
        phrases(r"airspace (?:disease|opaci\w+|process)|(?<!nodular )opacit(?:y|ies)|infiltrates?"),
        _LUNG,
    ),
    (phrases(r"engorge\w+"), frozenset({Finding.EDEMA})),
    (phrases(r"consolidations?"), frozenset({Finding.PNEUMONIA})),
)
"""A general phrase, and the findings that cannot be present if it is denied."""

ABOUT_BONES = re.compile(
    rf"^(?!no |there )(?:\w+ ){{0,3}}{BONES}\b(?!.*\b(?:lungs?|heart|cardiopulmonary)\b)"
)
"""A clause whose subject is the skeleton, where "no acute abnormality" says nothing of the lungs."""

SPARES_THE_REST = phrases(r"otherwise|other|remain(?:ing|der)|rest of|elsewhere|additional|else|new")
"""Words that confine a normal statement to whatever the report has not already described."""
