import pytest

from suremed.reports.english import is_foreign

FOREIGN = """Kein Pneumothorax.
Herz normal groß. Kein Erguss, kein Infiltrat.
Pas de pneumothorax.
Derrame pleural derecho.
No se observa neumotórax ni edema.
Sem derrame pleural. Edema pulmonar discreto.
Non evidenza di pneumotorace. Versamento pleurico a destra.
Geen pneumothorax. Normale hartgrootte.
Ingen pneumothorax. Hjärtat är normalstort.
Bez cech odmy. Sylwetka serca prawidłowa.
Pnömotoraks izlenmedi.
Cor tidak membesar. Tidak tampak edema.
Ei pneumothoraxia. Sydämen koko on normaali.
Không thấy tràn dịch màng phổi.
Пневмоторакса нет.
Δεν παρατηρείται πνευμοθώρακας.
左侧胸腔积液
لا يوجد استرواح صدري"""
ENGLISH = """sm r retroc opac atx vs pna
Cardiomegaly, pulmonary edema, bilateral pleural thickening.
Normal.
Discussed with Dr Müller and Dr van der Berg.
No PTX. José Álvarez, MD.
5 µm nodule, 3 × 4 mm.
Situs inversus. Pectus excavatum. Pacemaker in situ.
Lungs clear. Patient: Иванова Анна. Heart size normal."""


@pytest.mark.parametrize(
    ("lines", "foreign"), [(FOREIGN, True), (ENGLISH, False)], ids=["foreign", "English"]
)
def test_the_language_is_told(lines, foreign):
    assert [line for line in lines.splitlines() if is_foreign(line) != foreign] == []
