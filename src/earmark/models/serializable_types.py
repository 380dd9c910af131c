"""The classes that a model file can contain, by their stored `kind`. Register new ones here."""

from earmark.backend.cosine import CosineBackend
from earmark.backend.gmm_ubm import GmmUbmBackend
from earmark.backend.jfa import JfaBackend
from earmark.embedding.external import ExternalEmbeddingExtractor
from earmark.embedding.onnx_encoder import OnnxEncoder
from earmark.embedding.supervectors import SupervectorExtractor
from earmark.segmentation.pyannote import Segmenter
from earmark.vad.voicing import VoicingVad

_VADS = (VoicingVad, Segmenter)
_EXTRACTORS = (SupervectorExtractor, OnnxEncoder, ExternalEmbeddingExtractor)
_BACKENDS = (GmmUbmBackend, JfaBackend, CosineBackend)
KINDS: dict[str, type] = {
    component_type.kind: component_type for component_type in (*_VADS, *_EXTRACTORS, *_BACKENDS)
}
