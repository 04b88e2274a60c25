"""Batched greedy decoding of Whisper windows, with timestamps.

Unlike transformers' `generate`, this removes each finished window from the batch, and stops
decoding a window as soon as it enters a repetition loop.
"""

from dataclasses import dataclass, field
from itertools import compress
from typing import Any, NamedTuple

import torch

from cogledger.audio.whisper import FRAME_MS, Whisper
from cogledger.core.errors import UserError
from cogledger.core.languages import get_macrolanguage

# The ISO 639-1 codes for which Whisper uses another code.
WHISPER_LANGUAGE_CODES = {"jv": "jw", "nb": "no"}
# English-only checkpoints have one token fewer.
MIN_MULTILINGUAL_VOCABULARY_SIZE = 51865
LOOP_DETECTION_TOKENS = 48
MAX_INITIAL_TIMESTAMP_INDEX = 1000 // FRAME_MS
# openai/whisper's defaults. A window has no speech if it crosses both thresholds.
NO_SPEECH_THRESHOLD = 0.6
LOG_PROBABILITY_THRESHOLD = -1.0


@dataclass
class Phrase:
    """The text tokens between two timestamps, which are relative to the window's start.

    `end_ms` is None if decoding stopped before the closing timestamp.
    """

    start_ms: int
    end_ms: int | None = None
    tokens: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class DecodedWindow:
    """`is_aborted` means that decoding hit a repetition loop or the maximum length."""

    phrases: list[Phrase]
    is_aborted: bool


class GreedyDecoder:
    """The decoder for one recording. If `language` is None, it is detected in the first batch.

    Raises:
        UserError: The checkpoint has no tokenizer, or does not support `language`.
    """

    def __init__(self, whisper: Whisper, language: str | None) -> None:
        from transformers.models.whisper.tokenization_whisper import LANGUAGES

        self.network, self.language = whisper.network, language
        get_token = whisper.tokenizer.convert_tokens_to_ids
        self.start_token, self.end_token = get_token(["<|startoftranscript|>", "<|endoftext|>"])
        self.transcribe_token = get_token("<|transcribe|>")
        # Token order: text, end, start, languages, tasks, no speech, no timestamps, timestamps.
        self.first_timestamp = get_token("<|notimestamps|>") + 1
        vocabulary_size = self.network.config.vocab_size
        if not self.end_token < self.start_token < self.first_timestamp < vocabulary_size:
            raise UserError(
                f"whisper.model: {whisper.name} has no Whisper tokenizer. Add the tokenizer files."
            )
        configured_tokens = self.network.generation_config.suppress_tokens or []
        self.suppressed_tokens = [
            *(token for token in configured_tokens if token != self.end_token),
            *range(self.end_token + 1, self.first_timestamp),
        ]
        language_count = get_token("<|translate|>") - self.start_token - 1
        self.is_multilingual = vocabulary_size >= MIN_MULTILINGUAL_VOCABULARY_SIZE
        self.language_codes = list(LANGUAGES)[:language_count] if self.is_multilingual else ["en"]
        if language and self._find_language_index(language) is None:
            raise UserError(
                f"{whisper.name} does not support the language {language}. "
                "Change whisper.model or corpus.language."
            )

    @torch.inference_mode()
    def decode_windows(self, encoder_outputs: list[Any]) -> list[DecodedWindow]:
        """Return one result per padded encoder output. A window without speech has no phrases."""
        window_count = len(encoder_outputs)
        state = _DecoderState(self.network, torch.stack(encoder_outputs))
        logits = state.compute_next_logits([self.start_token] * window_count)
        no_speech_flags = logits.softmax(dim=1)[:, self.first_timestamp - 2] > NO_SPEECH_THRESHOLD
        self.language = self.language or self._detect_language(logits)
        if self.is_multilingual:
            language_token = self.start_token + 1 + self._find_language_index(self.language)
            for token in (language_token, self.transcribe_token):
                logits = state.compute_next_logits([token] * window_count)

        sequences: list[list[int]] = [[] for _ in encoder_outputs]
        log_probabilities = [0.0] * window_count
        active_indices = list(range(window_count))
        while active_indices and state.length < self.network.config.max_target_positions:
            logits[:, self.suppressed_tokens] = -torch.inf
            for row, index in enumerate(active_indices):
                token, log_probability = self._select_token(logits[row], sequences[index])
                sequences[index].append(token)
                log_probabilities[index] += log_probability
            keep_mask = [not self._is_finished(sequences[index]) for index in active_indices]
            active_indices = list(compress(active_indices, keep_mask))
            if active_indices:
                state.select_rows(keep_mask)
                last_tokens = [sequences[index][-1] for index in active_indices]
                logits = state.compute_next_logits(last_tokens)
        return [
            DecodedWindow([], is_aborted=False)
            if has_no_speech and log_probability / len(tokens) < LOG_PROBABILITY_THRESHOLD
            else DecodedWindow(self._parse_phrases(tokens), is_aborted=tokens[-1] != self.end_token)
            for tokens, log_probability, has_no_speech in zip(
                sequences, log_probabilities, no_speech_flags, strict=True
            )
        ]

    def _find_language_index(self, language: str) -> int | None:
        """Only the newest checkpoints have `yue`. The others transcribe it as `zh`."""
        codes = WHISPER_LANGUAGE_CODES.get(language, language), get_macrolanguage(language)
        return next((self.language_codes.index(c) for c in codes if c in self.language_codes), None)

    def _detect_language(self, logits: Any) -> str:
        """Return the code of the language with the highest total probability over the batch."""
        language_logits = logits[:, self.start_token + 1 :][:, : len(self.language_codes)]
        code = self.language_codes[int(language_logits.softmax(dim=1).sum(dim=0).argmax())]
        return "jv" if code == "jw" else code

    def _select_token(self, logits: Any, prefix: list[int]) -> tuple[int, float]:
        """Return the most probable valid token after `prefix`, and its log probability.

        Each phrase must lie between two increasing timestamps. `logits` is masked in place.
        """
        first_timestamp = self.first_timestamp
        timestamps = [token for token in prefix if token >= first_timestamp]
        if not prefix:
            logits[:first_timestamp] = -torch.inf
            logits[first_timestamp + MAX_INITIAL_TIMESTAMP_INDEX + 1 :] = -torch.inf
        elif prefix[-1] < first_timestamp:  # Inside a phrase.
            logits[first_timestamp : timestamps[-1] + 1] = -torch.inf
        elif len(timestamps) % 2:  # After an opening timestamp.
            logits[first_timestamp:] = -torch.inf
        else:  # After a closing timestamp.
            logits[: self.end_token] = logits[first_timestamp : timestamps[-1]] = -torch.inf
        # The probability of a timestamp is divided among many tokens, so their sum is compared.
        if logits[first_timestamp:].logsumexp(dim=0) > logits[:first_timestamp].max():
            logits[:first_timestamp] = -torch.inf
        token = int(logits.numpy().argmax())
        return token, float(logits.log_softmax(dim=0)[token])

    def _is_finished(self, tokens: list[int]) -> bool:
        return tokens[-1] == self.end_token or self._has_repetition_loop(tokens)

    def _has_repetition_loop(self, tokens: list[int]) -> bool:
        """Return whether the most recent text tokens contain few distinct 4-grams."""
        recent = [token for token in tokens if token < self.end_token][-LOOP_DETECTION_TOKENS:]
        ngrams = set(zip(recent, recent[1:], recent[2:], recent[3:], strict=False))
        return len(recent) == LOOP_DETECTION_TOKENS and len(ngrams) <= LOOP_DETECTION_TOKENS // 3

    def _parse_phrases(self, tokens: list[int]) -> list[Phrase]:
        phrases: list[Phrase] = []
        for token in tokens:
            time_ms = (token - self.first_timestamp) * FRAME_MS
            if token < self.end_token:
                phrases[-1].tokens.append(token)
            elif time_ms >= 0 and phrases and phrases[-1].end_ms is None:
                phrases[-1].end_ms = time_ms
            elif time_ms >= 0:
                phrases.append(Phrase(time_ms))
        return phrases


class _KeyValueCache(NamedTuple):
    """Tensors of shape (batch, heads, positions, head size)."""

    keys: Any
    values: Any

    def select_rows(self, mask: list[bool]) -> _KeyValueCache:
        return _KeyValueCache(self.keys[mask], self.values[mask])


class _DecoderState:
    """The cross-attention and self-attention caches of each decoder layer."""

    def __init__(self, network: Any, encoder_outputs: Any) -> None:
        self.network, self.length = network, 0
        self.head_count = network.config.decoder_attention_heads
        self.cross_caches: list[_KeyValueCache] = []
        self.self_caches: list[_KeyValueCache] = []
        for layer in network.model.decoder.layers:
            keys, values = (
                self._split_heads(projection(encoder_outputs)).contiguous()
                for projection in (layer.encoder_attn.k_proj, layer.encoder_attn.v_proj)
            )
            self.cross_caches.append(_KeyValueCache(keys, values))
            self.self_caches.append(_KeyValueCache(keys[:, :, :0], values[:, :, :0]))

    def select_rows(self, mask: list[bool]) -> None:
        """Remove the batch rows for which `mask` is false."""
        if not all(mask):
            self.cross_caches = [cache.select_rows(mask) for cache in self.cross_caches]
            self.self_caches = [cache.select_rows(mask) for cache in self.self_caches]

    def compute_next_logits(self, tokens: list[int]) -> Any:
        """Append one token to each row, and return float32 logits for the next, on the CPU."""
        decoder = self.network.model.decoder
        hidden = decoder.embed_tokens.weight[tokens][:, None]
        hidden = hidden + decoder.embed_positions.weight[self.length]
        self.length += 1
        for index, layer in enumerate(decoder.layers):
            attention, normalized = layer.self_attn, layer.self_attn_layer_norm(hidden)
            keys, values = self.self_caches[index]
            self.self_caches[index] = _KeyValueCache(
                torch.cat([keys, self._split_heads(attention.k_proj(normalized))], dim=2),
                torch.cat([values, self._split_heads(attention.v_proj(normalized))], dim=2),
            )
            hidden = hidden + self._apply_attention(attention, normalized, self.self_caches[index])
            attention, normalized = layer.encoder_attn, layer.encoder_attn_layer_norm(hidden)
            hidden = hidden + self._apply_attention(attention, normalized, self.cross_caches[index])
            normalized = layer.final_layer_norm(hidden)
            hidden = hidden + layer.fc2(layer.activation_fn(layer.fc1(normalized)))
        return self.network.proj_out(decoder.layer_norm(hidden))[:, 0].float().cpu()

    def _split_heads(self, hidden: Any) -> Any:
        return hidden.unflatten(2, (self.head_count, -1)).transpose(1, 2)

    def _apply_attention(self, attention: Any, hidden: Any, cache: _KeyValueCache) -> Any:
        query = self._split_heads(attention.q_proj(hidden))
        context = torch.nn.functional.scaled_dot_product_attention(query, cache.keys, cache.values)
        return attention.out_proj(context.transpose(1, 2).flatten(2))
