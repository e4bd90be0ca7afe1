"""`hf:NAME_OR_FOLDER`: an image-text model of transformers, run in this process."""

import threading
from typing import Any

from suremed.drafting.drafter import Brief, Draft, DrafterError
from suremed.drafting.other import chat


class TransformersDrafter:
    def __init__(self, model: str) -> None:
        self.name, self._source = f"hf:{model}", model
        self._loaded: tuple[Any, Any] | None = None
        self._turn = threading.Lock()

    def draft(self, brief: Brief) -> Draft:
        content = [{"type": "image", "image": picture} for picture in chat.pictures(brief)]
        messages = [{"role": "user", "content": [*content, {"type": "text", "text": chat.request(brief)}]}]
        with self._turn:
            processor, model = self._loaded = self._loaded or self._load()
            inputs = processor.apply_chat_template(
                messages, add_generation_prompt=True, tokenize=True, return_dict=True, return_tensors="pt"
            ).to(model.device, model.dtype)
            output = model.generate(**inputs, do_sample=False, max_new_tokens=chat.MAX_TOKENS)
        answer = output[0, inputs["input_ids"].shape[1] :]
        return chat.draft_in(
            processor.decode(answer, skip_special_tokens=True), len(answer) >= chat.MAX_TOKENS
        )

    def _load(self) -> tuple[Any, Any]:
        import transformers  # slow to import

        from suremed.networks.base_models import locate
        from suremed.networks.devices import best_device

        folder, device = locate(self._source), best_device()
        transformers.logging.disable_progress_bar()
        try:
            processor = transformers.AutoProcessor.from_pretrained(folder, trust_remote_code=False)
            model = transformers.AutoModelForImageTextToText.from_pretrained(
                folder, dtype="float32" if device.type == "cpu" else "auto", trust_remote_code=False
            )
        except (OSError, ValueError, ImportError) as error:
            cause = " ".join(str(error).split())[:200]
            raise DrafterError(f"transformers cannot load it as an image-text model ({cause})") from error
        return processor, model.to(device)
