"""The phrases that name each concept, in normalised text."""

import re
from dataclasses import dataclass
from typing import Any

from suremed.language.normalising import gap, phrases
from suremed.observation import Concept
from suremed.vocabulary import Status


@dataclass(frozen=True)
class Term:
    """A way to name a concept. Cues are judged around the group `at`, if the pattern has one."""

    concept: Concept
    pattern: re.Pattern[str]
    unless_before: re.Pattern[str] | None = None
    unless_after: re.Pattern[str] | None = None
    unless_explained: bool = False
    """Whether the mention is dropped when the clause puts it down to something outside the lung."""
    at_most: Status = Status.POSITIVE
    """What the phrase says when no cue applies: "heart size is normal" is negative in itself."""


def _term(concept: Concept, *names: str, before: str = "", after: str = "", **options: Any) -> Term:
    """`before` and `after` are neighbours that give the name another meaning."""
    return Term(
        concept,
        phrases(*names),
        re.compile(rf"\b(?:{before}) $") if before else None,
        re.compile(rf" (?:{after})\b") if after else None,
        **options,
    )


HEART = (
    r"(?:heart(?! failure| border| valve)|cardiac(?= (?:and|is|size|silhouett|shadow|contour|outline|diam))|"
    r"cardiac(?=:)|cardiopericardial|cardiothoracic ratio|ctr)"
)
MEDIASTINUM = (
    r"(?:(?:cardio)?mediastinum|(?:cardio)?mediastinal(?= (?:and|silh|contour|width|shadow|outl|size)))"
)
NORMAL = r"(?:normal(?:ly)?|unremarkable|wnl|nonenlarged|satisfactory)"
_LINK = (
    r":?(?: (?:size|sizes|silhouettes?|shadow|contours?|outline|diameter|is|are|was|has|have|appears?|"
    r"remains?|"
    r"looks|seems|to|be|been|become|again|still|now|also|not|no|longer|may|\w+ly|mild|moderate|borderline|"
    r"stable|unchanged|and|at|least|in|the|of|somewhat|quite|very|top|normal|upper|limits?|or|itself|shows|"
    r"continues|mediastin\w+|cardiac)[:,]?| -){0,12}? "
)
_LARGE = (
    r"(?P<at>enlarged|enlargement|large|big|dilated|prominent|globular|increased|"
    r"(?:larger than|exceeds|above) (?:the )?(?:upper limits? of )?normal)"
)
_NOT_ANOTHER_PART = (
    r"pulmonary|hil\w+|aort\w+|lymph|central|main|left|right|thyroid|\w*stitial|vascul\w+|hiat\w+"
)
_OUTSIDE_LUNG = (
    r"soft tissues?|subcutaneous|chest wall|breast|axillary|thyroid|neck|abdominal|hepatic|liver|renal|skin"
)
_NOT_LUNG_DENSITY = (
    rf"(?:{_OUTSIDE_LUNG}|paratracheal|bone|bony|osseous|mineral|metal|metallic|calcific|calcified|calcium|"
    rf"sclerotic|"
    r"radiopaque|radio|fat|high|low|tubular)(?: \w+)?"
)
_BONE = r"bony?e?|osseous|lytic|blastic|sclerotic|lucent|rib|expansile|destructive|humeral|vertebral"

EXPLAINED_AWAY = re.compile(
    rf"(?!.*\b(?:or|versus)\b).*?\b(?:represent|reflect|consistent|compatible|due|relate|correspond|suggest|"
    rf"from|"
    rf"probably|likely|are)\w* {gap(5)}(?:hernia|stents?|piercings?|nipple|artifact\w*|rib fracture|pectus|"
    r"gunshot|clips|granulom\w+|vasculature|fat)\b"
)
"""What follows a shadow that the report puts down to something other than disease in the lung."""

_NOT_IN_THE_LUNG = {
    "before": rf"{_OUTSIDE_LUNG}|{_BONE}|pericardial|mediastinal",
    "after": rf"(?:in|of|within) the {gap(2)}(?:{_OUTSIDE_LUNG}|ribs?|humer\w+|spine|clavicle|scapula)",
}
_NOT_PULMONARY = {
    "before": rf"{_OUTSIDE_LUNG}|peripheral|leg|extremity|ankle|pedal|cerebral|laryngeal|marrow|nasal|sinus",
    "after": rf"(?:is|are|appears?) {gap(3)}normal",
}
_GREAT_VESSELS = r"(?:svc|vena cava|cavo ?atrial|caval atrial|right (?:atrium|ventricle)|superior$)"

_LABELLED = (
    _term(
        Concept.CARDIOMEGALY,
        r"cardiomegal[yi]\w*|(?:cardiac|heart|ventricular|chamber)(?: silhouette)? enlargement",
        rf"(?:cardiothoracic ratio|ctr):? {gap(2)}(?:0?\.(?:5[1-9]|[6-9]\d?)|(?:5[1-9]|[6-9]\d)(?= ?%))",
        r"(?:enlarged|enlarging|large|globular|prominent|(?:enlargement|prominence) of(?: the)?|increased) "
        r"(?:heart(?! border)|cardiac (?:silhouette|shadow|size|contour|outline)|cardiothoracic ratio|ctr)",
    ),
    _term(
        Concept.CARDIOMEGALY, rf"{HEART}(?:, which [\w ]{{1,40}},)?{_LINK}{_LARGE}", after=_NOT_ANOTHER_PART
    ),
    _term(
        Concept.CARDIOMEGALY,
        rf"borderline (?:heart|cardiac)|{HEART}{_LINK}(?P<at>borderline)(?! enlarge| normal)",
        at_most=Status.UNCERTAIN,
    ),
    _term(
        Concept.CARDIOMEGALY,
        rf"{NORMAL} (?:sized? )?(?:of the )?{HEART}|{HEART}:? {gap(8)}(?P<at>{NORMAL})",
        at_most=Status.NEGATIVE,
    ),
    _term(
        Concept.ENLARGED_CARDIOMEDIASTINUM,
        r"(?:cardio)?mediastinal (?:widening|enlargement|prominence|fullness)",
        r"(?:wide|widened|enlarged|prominent|(?:widening|enlargement|prominence|fullness) of(?: the)?) "
        rf"(?:(?:upper|superior|right|left) )*{MEDIASTINUM}",
    ),
    _term(
        Concept.ENLARGED_CARDIOMEDIASTINUM,
        rf"{MEDIASTINUM}{_LINK}(?P<at>wide|widened|widening|enlarged|prominent)",
        after=_NOT_ANOTHER_PART + "|heart|cardiac",
    ),
    _term(
        Concept.ENLARGED_CARDIOMEDIASTINUM,
        rf"{NORMAL} {gap(3)}{MEDIASTINUM}|{MEDIASTINUM}:? {gap(8)}(?P<at>{NORMAL})",
        at_most=Status.NEGATIVE,
    ),
    _term(
        Concept.LUNG_OPACITY,
        r"(?:[rl][uml]l|basal|basilar) asd|opacit(?:y|ies)|opacifi(?:cations?|ed)|infiltrat(?:es?|ions?|"
        r"ive)|shadowing|haziness|white ?out",
        r"(?:airspace|alveolar) (?:disease|process|changes?|filling|abnormalit(?:y|ies))|ground ?glass",
        before=r"(?:metallic|calcific|calcified|radio|fatty)",
    ),
    _term(
        Concept.LUNG_OPACITY,
        r"densit(?:y|ies)",
        before=_NOT_LUNG_DENSITY,
        after=rf"{gap(5)}(?:bones?|spine|humer\w+|abdomen|quadrant|neck|axilla|soft tissues?|"
        r"vertebra\w*|breasts?|mediastinum)",
        unless_explained=True,
    ),
    _term(
        Concept.LUNG_LESION,
        r"spn|(?:micro)?nodules?|lesions?|tumou?rs?|neoplasms?|carcinoma",
        r"(?:pulmonary|lung) (?:metasta\w+|cancer|malignancy)|metasta(?:ses|tic disease)",
        **_NOT_IN_THE_LUNG,
    ),
    _term(Concept.MASS, r"mass(?:es)?(?! effect| index)|masslike", **_NOT_IN_THE_LUNG),
    _term(
        Concept.LUNG_LESION,
        r"nodular (?:opacity|density)",
        rf"(?:multiple|several|numerous|two|three|[cm]m) {gap(3)}(?P<at>nodular (?:opacities|densities))",
        unless_explained=True,
    ),
    _term(
        Concept.EDEMA,
        r"edema|chf|ccf|lvf|(?:heart|cardiac|ventricular|congestive) failure|(?:fluid|volume) overload",
        **_NOT_PULMONARY,
    ),
    _term(
        Concept.VASCULAR_CONGESTION,
        r"congestion|congested|cephali[sz]ation|kerley|upper lobe (?:blood |venous )?diversion",
        r"vascular (?:engorgement|redistribution|prominence)|venous (?:hypertension|engorgement)",
        **_NOT_PULMONARY,
    ),
    _term(Concept.CONSOLIDATION, r"consolidat(?:ions?|ive|ed|ing)"),
    _term(
        Concept.PNEUMONIA,
        r"(?:broncho)?pneumonias?|pneumonic|pneumonitis|pna|lrti|infections?|infectious|infective",
        before=r"(?:granulomatous|prior|previous|old|remote|healed|post|tubercul\w+|histoplasmosis|tract|"
        r"sequelae? of)"
        r"(?: granulomatous)?|interstitial(?= pneumonitis)",
    ),
    _term(
        Concept.ATELECTASIS,
        r"atelecta\w+|atx|collapsed?",
        before=r"vertebral(?: body)?|wedge|endplate|[tl]\d\d?",
        after=rf"(?:of )?{gap(4)}(?:vertebra\w*|[tl]\d\d?)",
    ),
    _term(
        Concept.PNEUMOTHORAX,
        r"(?:hydro|hemo|pyo)?pneumothor(?:ax|aces|axes|acies)|ptx|pleural (?:air|gas)",
        r"(?:air|gas) (?:with)?in the (?:\w+ )?pleural (?:space|cavity)",
    ),
    _term(
        Concept.PLEURAL_EFFUSION,
        r"pleff|effusions?|(?:pleural|subpulmonic) (?:fluid|collections?)|(?:hydro|hemo)(?:pneumo)?thorax|"
        r"empyema",
        r"fluid (?:with)?in the (?:\w+ ){0,2}(?:pleural (?:spaces?|cavity)|fissures?)",
        before=r"(?<!pleural and )(?<!pleural or )pericardial|joint|knee|suprapatellar|elbow|shoulder",
        after=r"(?:with)?in the (?:pericardi\w+|\w+ joint)",
    ),
    _term(
        Concept.PLEURAL_OTHER,
        r"(?:pleural|pleuroparenchymal|fissural)(?: parenchymal)? (?:thickening|scar\w*|plaques?|"
        r"calcifications?)",
        r"pleura (?:is|appears) (?:\w+ly )?thickened",
        r"fibrothorax|thickened (?:\w+ )?(?:pleura|fissures?)|"
        r"apical (?:pleural )?(?:cap|caps|capping|thickening)",
        rf"thickening (?:of|in|along) the {gap(2)}(?:pleura|fissures?)",
        r"pleural (?:effusions?|fluid) (?:or|and|versus) (?P<at>thickening|scarring)",
    ),
    _term(
        Concept.FRACTURE,
        r"fractur(?:es?|ed)|fxs?|broken ribs?",
        before=r"(?:wires?|leads?|catheter|hardware|screws?|rods?) (?:is|are|appears?)|wire|lead|catheter",
        after=rf"(?:of |through )?{gap(4)}(?<!and )(?<!with )(?<!or )(?:wires?|leads?|sutures?|screws?)",
    ),
    _term(
        Concept.SUPPORT_DEVICES,
        r"tubes?|tubing|(?:porta)?catheters?|cath|piccs?|ett|ngt|ogt|cvc|cvl|a?icd|ppm|iabp|lvad|drains?|"
        r"pigtail",
        r"pace ?makers?|pacers?|defibrillators?|(?:medi|chest |infusion |power ?)?ports?|portacath|"
        r"tracheostomy",
        r"(?:central|venous|jugular|ij|subclavian|arterial|dialysis|hickman|support|picc) lines?|swan ganz",
        rf"(?:tips?|leads?) {gap(8)}{_GREAT_VESSELS}|(?:monitor(?:ing)?|ekg|ecg|telemetry|overlying) leads",
        r"(?:pacing|epicardial|atrial|ventricular) (?:leads?|wires?)|shunt|\w*stimulator|generator",
        r"(?:cardiac|support|pacing|closure|assist|implanted|monitoring) devices?|loop recorder|balloon pump",
        r"(?:prosthetic|artificial|mechanical|replacement) (?:\w+ ){0,2}valves?|"
        r"valv\w+ (?:prosthesis|replacement)",
        r"ecmo|impella|[lr]?vad|bivad|heartmate|perma? ?cath|vas ?cath|hickman|broviac|groshong|pleurx|"
        r"quinton|cordis|introducer|midline(?= ends| tip| terminates)|trach|ryles|keofeed|corpak|micra|"
        r"crt(?: [dp])?|mitra ?clip|tav[ir]|thoracostomy|(?:ng|og|et|nj)(?= tip| ends| terminates| in | "
        r"courses)",
        r"(?:tunnell?ed|pulmonary artery|pa|femoral|umbilical|long) lines?|watchman|cardiomems|amplatzer",
        r"(?<!pleural )(?<!fracture )(?<!suture )(?<!staple )(?<!kerley )(?<!b )"
        r"lines?(?= in situ| in place| ends| terminates| (?:has been|was) (?:withdr|remov|plac|insert|"
        r"advanc)| lies)",
        r"dobb?hoff|(?<!ex)intubated|cannula|sheath|line tip",
        before=r"nasal|left to right|right to left|oxygen",
        after=r"tract|track|site|vascularity",
    ),
    _term(Concept.SUPPORT_DEVICES, r"extubat(?:ed|ion)", at_most=Status.NEGATIVE),
)

_DIAPHRAGM = r"(?:hemi)?diaphragms?"
_ANGLE = r"(?:costophrenic|costodiaphragmatic|cp) (?:angles?|sulc(?:us|i)|recess(?:es)?)"
_SPINE = r"(?:spine|spinal|vertebra\w*|endplates?|discs?|thoracic(?! aorta))"
_IS = r"(?:(?:is|are|appears?|remains?|again|not|no|longer|somewhat|\w+ly) ){0,4}"

_UNLABELLED = (
    _term(
        Concept.SCARRING,
        r"scar(?:s|ring)?|fibro(?:sis|tic)|cicatri\w+",
        before=r"pleural|fissural|cystic|surgical",
    ),
    _term(Concept.GRANULOMA, r"(?:calcified )?granulom\w+"),
    _term(
        Concept.HYPERINFLATION,
        r"(?:hyper|over) ?(?:inflat|expan|aerat)\w+|(?:increased|large|high) lung volumes",
        rf"flatten\w+ {gap(4)}{_DIAPHRAGM}|{_DIAPHRAGM} {_IS}(?P<at>flattened)",
    ),
    _term(
        Concept.EMPHYSEMA,
        r"emphysem\w+|copd|chronic obstructive (?:\w+ )?disease|bull(?:ae?|ous)",
        before=r"subcutaneous|mediastinal|soft tissue|surgical|chest wall",
    ),
    _term(
        Concept.LOW_VOLUMES,
        r"(?:low|decreased|diminished|reduced|small) lung volumes?|low volumes?|(?:poor|shallow) inspirat\w+",
        r"(?:hypo|under) ?(?:inflat|expan|aerat|ventilat)\w+",
        rf"volumes {_IS}(?P<at>low|decreased|diminished|reduced)",
    ),
    _term(
        Concept.INTERSTITIAL_MARKINGS,
        r"(?:(?:increased|prominent|coarse(?:ned)?) )?(?:interstitial|reticular) (?:lung )?"
        r"(?:markings|prominence|pattern|changes?|thickening|disease)",
        after=rf"{_IS}(?:within )?{NORMAL}",
    ),
    _term(Concept.BLUNTED_ANGLE, rf"blunt\w+(?: {gap(6)}{_ANGLE})?"),
    _term(
        Concept.ELEVATED_HEMIDIAPHRAGM,
        rf"(?:elevat\w+|raised) {gap(4)}{_DIAPHRAGM}|eventration",
        rf"(?:hemi)?diaphragm\w* {_IS}(?P<at>elevat(?:ed|ion)|raised)",
    ),
    _term(
        Concept.TORTUOUS_AORTA,
        rf"(?:tortu\w+|unfold\w+|uncoil\w+),? {gap(5)}aorta|aortic (?:tortuosity|unfolding)",
        rf"aorta {gap(5)}(?P<at>tortuous|unfolded|uncoiled)",
    ),
    _term(
        Concept.AORTIC_CALCIFICATION,
        rf"atheroscl\w+|atheromatous|calcifi\w+,? {gap(4)}(?:aorta|aortic (?:arch|knob|knuckle))",
        rf"aortic (?:arch |knob |vascular )?calcifications?|aorta {gap(5)}(?P<at>calcified)",
    ),
    _term(
        Concept.HILAR_ENLARGEMENT,
        r"hilar (?:enlargement|prominence|fullness|\w*adenopathy)",
        rf"(?:enlarge\w+|prominen\w+|fullness) {gap(3)}(?:hil(?:um|a)|pulmonary arter(?:y|ies))",
        rf"hil(?:um|a) {_IS}(?P<at>enlarged|prominent|bulky)",
    ),
    _term(Concept.HIATAL_HERNIA, r"(?:hiat\w+|paraesophageal) hernias?"),
    _term(
        Concept.FREE_AIR,
        r"pneumoperitoneum|free (?:\w+ ){0,2}(?:air|gas)|subdiaphragmatic (?:air|gas)",
        rf"(?<!free )(?:air|gas) (?:under|beneath|below) {gap(2)}{_DIAPHRAGM}",
    ),
    _term(Concept.STERNOTOMY, r"sternotomy|cabg|sternal (?:wires?|sutures?)"),
    _term(Concept.SURGICAL_CLIPS, r"(?:surgical )?(?:clips?|staples?)"),
    _term(
        Concept.DEGENERATIVE_SPINE,
        rf"degenerative {gap(7)}{_SPINE}|spondylo(?:sis|tic)|osteophyt\w+",
        rf"{_SPINE} {gap(3)}(?P<at>degenerative)",
    ),
    _term(Concept.SCOLIOSIS, r"\w*scolio\w+|(?:dextro|levo) ?curvature"),
    _term(
        Concept.VERTEBRAL_DEFORMITY,
        r"(?:vertebral (?:body )?)?(?:compression|wedge|wedge shaped) deformit(?:y|ies)|wedging",
    ),
    _term(
        Concept.SUBCUTANEOUS_AIR, r"(?:subcutaneous|surgical|soft tissue|chest wall) (?:emphysema|air|gas)"
    ),
)

TERMS = (*_LABELLED, *_UNLABELLED)
