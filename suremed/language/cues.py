"""The words that deny, doubt or merely suppose a phrase, in normalised text."""

import re

from suremed.language.normalising import gap, phrases

REACH = 300
"""Characters either side of a phrase in which a cue counts."""

VERB = (
    r"(?:is|are|was|were|has|have|had|appears?|remains?|persists?|seems?|shows?|lies|terminates?|projects?|"
    r"measures?|continues?|may|might|could|cannot)"
)
_AFFIRMING = (
    r"(?:an?|the|mild(?:ly)?|minimal(?:ly)?|moderate(?:ly)?|severe|marked|small|tiny|trace|slight(?:ly)?|"
    r"some|stable|unchanged|persistent|persisting|residual|continued|chronic|old|healed|low|only|just|"
    r"increased|increasing|worsening|improving|improved|decreased|likely|probabl[ye]|possibl[ye]|"
    r"questionable|left|right|bilateral|bibasilar|bibasal|patchy|streaky|multiple|scattered|borderline|new|"
    r"large|calcified|degenerative|tortuous|normal|clear|heart|cardiac|lungs|mediastinum|\d[\d.]*)"
)
"""Words that open a new description rather than the next item of a denied list."""
OPENS_STATEMENT = re.compile(rf" ?(?:with )?{_AFFIRMING}\b")

COURSE = re.compile(
    r", (?:\w+ly )?(?:unchanged|stable|improved|worse|new|smaller|larger)(?=$|,| since| from| in)"
)
"""An afterthought on how the phrase before it has changed."""

_CHANGE = r"(?:changes?|increase|decrease|improvement|worsening|progression|difference|growth|reduction)"
_DEGREE = (
    r"(?:(?:significant|substantial|appreciable|relevant|definite|major|gross|interval|further)(?:ly)? )*"
)
_PARTLY = (
    r"(?:part(?:ial)?ly|partial|incomplete(?:ly)?|near(?:ly)?|almost|largely|mostly|virtually|some|slight|"
    r"slowly|somewhat|substantially|not|no|without|to|ensure|document|confirm|until|for|consider|recommend|suggest|advise)"
)
FALSE_CUE = phrases(
    rf"(?:no|without) (?:evidence of )?{_DEGREE}{_CHANGE}(?<!changes)",
    rf"(?:no|without) {_DEGREE}changes(?! of| to suggest| suggest| such)",
    rf"not {_DEGREE}(?:changed|increased|decreased|improved|worsened|progressed)",
    rf"{_PARTLY} (?:(?:yet|been|complete|completely|fully|entirely|totally|interval) )*"
    r"(?:resolved|resolution|cleared|clearing|clearance|removed|removal)",
    r"(?:no|not) (?:larger|smaller|bigger|worse|better|different)|not only|no doubt",
    r"(?:should|could|can|must|will|may) be (?:removed|withdrawn)",
    r"not (?:as )?(?:well|clearly|fully|completely|optimally) (?:seen|visualized|evaluated|assessed)",
    r"not (?:previously (?:seen|present|visualized)|(?:seen|present|visible|evident) (?:previously|before))",
    rf"(?:not (?:seen|present|visible|visualized|evident|identified)|absent) (?:on|in|at) {gap(2)}"
    r"(?:prior|previous|earlier|last|admission|baseline)",
    r"(?:was|were) (?:not (?:seen|present|visible|evident)|absent) "
    r"(?:yesterday|earlier|last \w+|\w+ \w+ ago)",
    rf"tip {gap(3)}not (?:seen|visualized|visible|included|imaged)",
    r"(?:consider|suggest) (?:retract|advanc|withdraw|remov|reposition|replac|exchang|drain|pull)\w+",
    r"gram negative|with (?:and|or) without|without contrast|not (?:typical|specific) for",
)
"""Looks like a denial but leaves the finding present: "no change in", "partly resolved"."""

_EXCLUDED = r"(?:excluded?|excludable|excluding|ruled? out|discounted)"
_NOT_EXCLUDED = (
    r"(?:cannot|not|difficult to|hard to|impossible to|unable to) "
    rf"(?:(?:be|been|with certainty|\w+ly) ){{0,3}}{_EXCLUDED}"
)

# Cues that reach forwards, and what stops them.
DENIES_NEXT = phrases(
    r"no|not|without|nor|neither|never|nil|absent|absence of|lack of|free (?:of|from)|clear of|"
    r"negative (?:\w+ )?for",
    r"resolved|(?:resolution|removal|clearing|clearance|disappearance|extraction|explantation) of|removed",
    r"rather than|instead of|rules out|ruled out|excludes|nothing to suggest|fails? to (?:show|demonstrate)",
    r"(?:cannot|unable to) (?:\w+ly )?(?:see|identify|detect|find|demonstrate|appreciate)",
)
ENDS_DENIAL = re.compile(
    r"\b(?:(?<!consistent )(?<!compatible )(?<!keeping )(?<!associated )with(?! certainty)|after|following|"
    rf"post|since|given|because|now|leaving|reveals|setting of|{_CHANGE} in|"
    r"superimposed (?:up)?on|on top of|background of|(?<=, )(?:in keeping|consistent|compatible|indicating)|"
    rf"(?:tube|drain|catheter|line) (?:an?|the))"
    r"\b(?!.*\b(?:to suggest|to indicate|suggestive of)\b)(?!.*\bn?or (?:\w+ ){0,3}$)"
)
_LINKING = (
    r"(?:n?or|and|to|for|of|with|in|on|at|is|are|an?|then|may|might|can|could|suggest\w*|"
    r"previous|prior|suspected|questioned|queried)"
)
_PLACING = (
    r"(?:within|in|through|around|about|along|near|beneath|under|behind|beyond|from|surrounding|"
    r"accompan\w+|complicat\w+|(?:adjacent|related|component|due|secondary) to|associated with)"
)
KNOWN = re.compile(
    rf"(?:\b(?:the|this|these|those|his|her|known|existing|patient's)|\b{_PLACING}(?: an?)?(?= "
    rf"(?:left|right|bilateral|small|moderate|large) )) (?:(?!{_LINKING}\b)[\w.]+ ){{0,7}}$"
)
"""The opening of a phrase that takes its finding as given: "the large left", "within right basal"."""
SAME_THING = re.compile(
    r"(?:^|\b(?:evidence|signs?|trace|visuali[sz]ation|recurrence|reaccumulation|return|residu\w+|presence|"
    r"suggest\w*|indicat\w+|suspicio\w+|concern\w*|worrisome|represent\w*|reflect\w*|be|see|shows?|"
    r"demonstrates?|identify|visuali[sz]e|n?or|and|both|all|any|longer)\b|,)(?: (?:of|for))? *$"
)
"""What may stand between a cue and such a phrase, and leave the cue about that phrase itself."""
DOUBTS_NEXT = phrases(
    r"may|might|could|can (?:be seen|represent|reflect)|maybe|perhaps|possibl[ey]|possibilit(?:y|ies)",
    r"probabl[ey]|likely|presum\w+|question\w*|query|equivocal|doubtful|suspect\w*|suspicio\w+",
    r"concern(?:ing)?|worrisome|suggest\w*|favou?r\w*|differential|consider\w*|rule out|either|versus",
    r"potential(?:ly)?|whether|correlat\w+ (?:\w+ )?for|thought to|poss|prob",
)
ENDS_DOUBT = re.compile(rf"\b(?:(?<!consistent )(?<!compatible )(?<!keeping )with|and (?={_AFFIRMING}))\b")
HYPOTHETICAL = phrases(
    r"if|(?:evaluat|assess|look|monitor|screen|watch|check)\w* (?:\w+ )?for|history of|risk (?:of|for)",
    r"(?:evaluation|assessment|detection|exclusion) of|to (?:detect|identify)|(?:in)?sensitiv\w+|detecting",
    r"(?:may|might|could) obscure|(?:may|might) not (?:show|demonstrate|detect|reveal)|"
    r"(?:simulat|mimick?)(?:e|es|s|ing)?",
)
NOT_EXCLUDING_NEXT = phrases(rf"{_NOT_EXCLUDED}(?<!ed)(?<!ruled out)|to exclude")

GENERAL_TRUTH = phrases(
    r"(?:can|may|might|could|often|frequently|commonly|usually|sometimes|easily|typically) "
    rf"(?:\w+ly |often |sometimes )?(?:be |go |remain |escape )?{gap(1)}(?:missed|overlooked|occult|obscured|"
    r"invisible|undetect\w+|unseen|inapparent|hidden|masked|detection|(?:difficult|hard) to (?:see|detect|"
    r"identify))",
    r"(?:(?:may|might) not(?: always)? be|not (?:always|reliably|usually|often)) (?:\w+ly )?"
    r"(?:visible|seen|evident|apparent|detect\w+|demonstrated|shown|visuali[sz]ed)",
    r"(?:ct|mri|ultrasound|radiograph[sy]|(?:plain )?films|x rays) (?:is|are|would be) "
    r"(?:more|less|much|better|superior|poor|unreliable|inadequate|not (?:an? )?(?:good|reliable|suit\w+))",
    r"(?:limited|low|poor|reduced|imperfect) (?:\w+ )?(?:accuracy|sensitivity|value|utility|ability|yield)",
    r"(?:can|may|might|could|often|frequently|commonly) (?:miss|overlook|fail to|hide|mask|underestimate)",
    r"(?:(?:normal|negative) (?:\w+ ){0,2}(?:radiograph|film|x ray|study|exam\w*)|radiograph[ys]) "
    r"(?:does not|do not|cannot) (?:\w+ly )?(?:exclude|rule out)",
)
"""A clause on what radiographs can show, which says nothing of this patient."""

# Cues that reach back to their subject: "has resolved", "cannot be excluded", ": none".
_SEEN = (
    r"(?:seen|identified|present|visible|visuali[sz]ed|evident|apparent|appreciated|demonstrated|detected|"
    r"noted|observed|shown|found|confirmed|suspected|discernible|redemonstrated|in place|in situ|reproduced)"
)
_GONE = (
    r"(?:resolved|cleared|disappeared|subsided|removed|discontinued|explanted|gone|absent|excluded|ruled out|"
    r"evacuated|taken out|(?:completely|fully) drained|drained (?:completely|fully)|(?<=is )out(?! of)|"
    r"(?:withdrawn|pulled)(?! back| by| slightly| to| \d| approx| into| and))"
)
_BACK = (
    r"(?:recurred|reaccumulated|re accumulated|returned|reappeared|redeveloped|(?:came |put |went )?back|"
    r"(?:a new one|another(?: one)?) (?:\w+ ){0,2}(?:placed|inserted)|reinserted|re inserted|"
    rf"replaced(?! by (?!an?other|a new)(?!.*(?:tube|line|catheter|drain)))|exchanged|repositioned|resited|"
    rf"terminates|ends|lies|projects|sits|tip|{_SEEN}|larger)"
)
_AUXILIARIES = (
    r"(?:(?:it|its|the(?= tip)|they|has|have|is|are|was|were|been|now|since|then|again|come|\w+ly) )*"
)
_NO_NEW_SUBJECT = r"(?: (?!(?:and|but|with|no|then|yet)\b)[\w.']+){0,7}?"
_THEN = r"(?:,|;|,? (?:and|but|then|yet|however,?))+ "
SUPERSEDED = (
    re.compile(
        rf"(?:,? which)?(?: (?:had|has|have|was|were|been|\w+ly))* (?:{_GONE}|withdrawn|pulled|not {_SEEN})"
        rf"{_NO_NEW_SUBJECT}{_THEN}(?={_AUXILIARIES}{_BACK}\b(?! (?:is|are|has|was) (?:not|no)))"
    ),
    re.compile(
        rf"(?:,? which)? (?:was|were|had|recurred|returned|persisted|improved|"
        rf"decreased)\b{_NO_NEW_SUBJECT}{_THEN}"
        rf"(?={_AUXILIARIES}(?:{_GONE}|(?:not|no longer) (?:\w+ )?{_SEEN})\b(?! \w+ (?:is|has)))"
    ),
    re.compile(
        rf"^(?!.*\b(?:no|not|without)\b)(?=.*\b(?:recurr|reaccumul|return|reappear|reinsert))"
        rf"(?P<opening>.*?)\bpreviously {_GONE}"
    ),
    re.compile(r"\bremoval and (?=re(?:placement|insertion))"),
)
"""An earlier state of a subject, where a later one follows: "[had resolved and] has recurred"."""
DENIES_LAST = re.compile(
    rf"\b(?:(?:not|no longer|cannot) (?:(?:be|been|\w+ly|now|again) ){{0,3}}{_SEEN}|no longer\b(?= ?$)|"
    # After a verb the cue looks back. Otherwise it may be the next phrase's, as in "and resolved edema".
    rf"(?:(?<=has )|(?<=have )|(?<=been )|(?<=was )|(?<=were )|(?<=now )){_GONE}"
    r"(?! (?:only|in part|partly|partially|somewhat|slightly|incompletely)\b)|"
    rf"(?:{_GONE}|removal|resolution)(?=$|[,)]|"
    rf" (?:and|with|in(?! part)|since|from|on|at|as|when|compared|after|"
    r"following|without|today|yesterday|now|by|bilaterally|completely|over|during)\b))\b"
)
_NO = (
    r"(?:(?:neither|none)(?: of (?:these|them))?(?: is| are)?|"
    r"no|nil|negative|absent|not present|not marked|n/a)\b"
)
ANSWER = re.compile(
    rf"[\w /(),]{{0,40}}?(?:[:=?]| -|,(?= \w+$)|"
    rf" (?=\(\w+\)$)) ?\(?(?:{_NO}(?: (?:\w+ly )?(?:{_SEEN}|evidence|significant))?"
    r"(?=$|[,;()]| \(| on| bilat)|n$|"
    r"(?P<maybe>possible|probable|equivocal|uncertain|indeterminate|questionable|suspected)$)"
    r"| (?:none|nil|negative)$"
)
HEADING_OF_DENIAL = re.compile(rf"[\w /(),]{{0,40}}: ?(?:there (?:is|are) )?{_NO}")
OTHER_SIDE_AFFECTED = re.compile(
    r", (?:trace|tiny|small|moderate|large|present) (?:on (?:the )?)?(?:left|right)$"
)
DOUBTS_LAST = re.compile(
    rf"\b(?:{_NOT_EXCLUDED}(?:(?<!exclude)(?<!rule out)|(?=$|[,)]| in| on| given| at| with| \w+ly))|"
    rf"(?:may|might|could) (?:also )?(?:be present|coexist|exist|have)|"
    r"(?:is|are|be|remains?|seems?) (?:(?:also|an?|another|the|most|more|less|\w+ly|thought|felt) ){0,3}"
    r"(?:possible|possibility|suspected|suggested|questioned|questionable|considered|considerations?|"
    r"favou?red|unlikely|(?:likely|probable)(?=$|,| present| given| in\b)|concern|in the differential)|"
    r"(?:suspected|unlikely|less likely|possible)(?=$|[,)]))\b|\?$"
)
ASPECT = re.compile(
    r"\b(?:cause|aetiology|etiology|source|origin|nature|extent|size|margins?|borders?|edge|tip|end|course) "
    r"(?:of|for) (?:the|this|these) (?:(?!n?or |and )\w+ ){0,5}$"
)
"""Makes something about a finding the subject, and not the finding: "the cause of the"."""
ENDS_SUBJECT = phrases(
    rf"(?<!which )(?<!that ){VERB}(?! been| be\b| now| since| also| \w+ly $| $)",
    r"with(?:out)?|no|in situ|in place",
    r"(?!across)[a-z]{3,}(?<![su])s the",  # any verb with an object, as in "obscures the"
)

# One of two readings: "atelectasis versus pneumonia", "collapse/consolidation", "?infection".
ALTERNATIVE_FOLLOWS = re.compile(
    rf"(?: \w+)??(?: (?:or|versus) (?!(?:right|left|both)\b)| ?/ ?)|(?:,? \(?| (?:at|in|of) {gap(5)})versus\b"
)
ALTERNATIVE_PRECEDES = re.compile(
    rf"(?:(?<!one )(?<!small )(?<!mild )(?<!moderate )(?<!left )(?<!right )\bor {gap(3)}|/ ?)$"
)
QUERIED = re.compile(r"\? ?[\w ]*$")
