"""What `suremed bench` found, as JSON or Markdown."""

from pydantic import BaseModel, computed_field

from suremed.evaluation.tables import markdown_table


class Timing(BaseModel):
    title: str
    studies: int
    reference: dict[str, float]
    """Median seconds by stage, as for `default`. `total` is from files to finished draft."""
    default: dict[str, float]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def times_the_encoder(self) -> float:
        """The default path's whole time over that of its encoder passes. It varies little by machine."""
        return self.default["total"] / self.default["encoder"]

    def markdown(self) -> str:
        lines = [
            [stage, f"{slow:.3f}", f"{quick:.3f}", f"{slow / quick:.1f}×" if quick else ""]
            for stage, slow in self.reference.items()
            for quick in [self.default.get(stage, 0.0)]
        ]
        table = markdown_table(["Stage", "Reference (s)", "Default (s)", "Speed-up"], lines)
        return (
            f"{self.title}: two views and two priors, warm, median of {self.studies} studies\n\n{table}\n\n"
            f"From files to draft takes {self.times_the_encoder:.2f} times the two encoder passes."
        )


class Agreement(BaseModel):
    studies: int
    same_findings: int
    same_text: int
    largest_probability_gap: float
    clinical_f1: dict[str, float]
    """Micro-averaged over the 13 findings, by path. NaN where none is present or stated."""

    def markdown(self) -> str:
        lines = [
            ["Same findings", f"{self.same_findings / self.studies:.1%}"],
            ["Same text", f"{self.same_text / self.studies:.1%}"],
            ["Largest gap in a probability", f"{self.largest_probability_gap:.5f}"],
            *([f"Clinical F1, {name}", f"{f1:.3f}"] for name, f1 in self.clinical_f1.items()),
        ]
        return f"Unchecked drafts of {self.studies} test studies\n\n{markdown_table(['', ''], lines)}"


class Memory(BaseModel):
    megabytes: list[int]
    """Resident after each study."""

    def markdown(self) -> str:
        count = len(self.megabytes)
        marks = sorted({max(1, count * quarter // 4) for quarter in range(5)})
        lines = [[f"After study {mark}", str(self.megabytes[mark - 1])] for mark in marks]
        table = markdown_table(["", "Resident (MB)"], [*lines, ["Highest", str(max(self.megabytes))]])
        return f"Memory of the default path, on real-size DICOM\n\n{table}"


class SpeedReport(BaseModel):
    hardware: str
    bundle: str
    timings: list[Timing]
    agreement: Agreement | None
    memory: Memory

    def markdown(self) -> str:
        parts = [part.markdown() for part in (*self.timings, self.agreement, self.memory) if part]
        return "\n\n".join([f"Hardware: {self.hardware}\nBundle: {self.bundle[:12]}", *parts])
