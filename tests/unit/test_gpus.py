"""What depends on which NVIDIA GPUs there are, with torch's answers about them faked."""

import warnings
from types import SimpleNamespace

import pytest
import torch

from polyprobe import InputError, NotAvailable
from polyprobe.nmt import opennmt
from polyprobe.nmt.objective import Translation
from polyprobe.nmt.settings import TranslationRecipe
from polyprobe.runs import pool
from polyprobe.runs.job import Job, Step, Workspace
from polyprobe.runs.store import Store
from polyprobe.training import gpus
from polyprobe.training.device import pick_device

COMMAND = r"pip install torch==[\d.]+\+cu126 --index-url \S+/cu126"


@pytest.fixture
def machine(monkeypatch):
    """With a driver that is too old, torch counts the cards but cannot start CUDA."""

    def fake(cards, starts, capability=(8, 6)):
        monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_80", "sm_100", "compute_120"])
        monkeypatch.setattr(torch.cuda, "get_device_capability", lambda card: capability)
        monkeypatch.setattr(torch.cuda, "device_count", lambda: cards)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: starts)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
        gpus._tell_once.cache_clear()

    return fake


def test_with_an_old_driver_auto_warns_once_and_cuda_is_refused(machine):
    machine(cards=2, starts=False)
    with pytest.warns(UserWarning, match=f"(?s)runs on the CPU.*580.*{COMMAND}") as caught:
        assert [pick_device("auto").type, pick_device("auto").type] == ["cpu", "cpu"]
    assert len(caught) == 1
    with pytest.raises(InputError, match=COMMAND):
        pick_device("cuda")


@pytest.mark.filterwarnings("ignore:The work runs on the CPU")
def test_with_an_old_driver_a_run_says_so_before_its_first_job_and_counts_no_gpu(machine, tmp_path, monkeypatch):
    def note(workspace):
        (workspace.folder / "out").write_text(f"{workspace.device}: {terminal.read_text()}")

    machine(cards=2, starts=False)
    terminal = tmp_path / "progress"
    monkeypatch.setenv("POLYPROBE_PROGRESS", str(terminal))
    folder = Store(tmp_path).get(Job(Step("note", 1, note), "", {}))
    assert (folder / "out").read_text().startswith("auto: The work runs on the CPU.")
    assert pool.pool_size(1, "auto").workers == 1


@pytest.mark.parametrize(
    ("cards", "starts", "device", "count"), [(2, True, "auto", 2), (0, False, "auto", 0), (2, False, "cpu", 0)]
)
def test_nothing_is_said_where_no_gpu_is_left_idle_by_accident(cards, starts, device, count, machine):
    machine(cards, starts)
    with warnings.catch_warnings(action="error"):
        pick_device(device)
        assert pool.gpu_count(device) == count


@pytest.mark.parametrize(("capability", "count"), [((7, 0), 0), ((7, 5), 1), ((8, 9), 1), ((9, 0), 0), ((13, 0), 1)])
def test_a_card_is_used_only_if_the_build_has_kernels_for_it(capability, count, machine):
    machine(cards=1, starts=True, capability=capability)
    assert gpus.usable_count() == count


def test_a_v100_is_left_idle_with_advice(machine):
    machine(cards=1, starts=True, capability=(7, 0))
    with pytest.warns(UserWarning, match=rf"(?s)runs on the CPU.*capability 7\.0.*{COMMAND}"):
        assert pick_device("auto").type == "cpu"
    with pytest.raises(InputError, match=COMMAND):
        pick_device("cuda")


def test_a_gpu_past_the_last_is_refused(machine):
    machine(cards=2, starts=True)
    assert pick_device("cuda:1").index == 1
    with pytest.raises(InputError, match="The last GPU is cuda:1"):
        pick_device("cuda:2")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_opennmt_trains_on_the_gpu_of_its_job(new_translator, preprocessor, toy_text, tmp_path, monkeypatch):
    """Its real trainer runs on the CPU. Where it would have put its model and its batches is noted."""
    try:
        opennmt.import_onmt()
    except NotAvailable as error:
        pytest.skip(str(error))
    from onmt import train_single

    current_devices = []
    model_devices = set()
    batch_devices = set()
    build_batches = train_single.build_dynamic_dataset_iter

    def note_model(module, device_or_type):
        if isinstance(device_or_type, torch.device):
            model_devices.add(str(device_or_type))
        return module

    def note_batches(*arguments, device_id, **options):
        batch_devices.add(device_id)
        return build_batches(*arguments, device_id=-1, **options)

    translator = new_translator("transformer")
    pieces = {code: [preprocessor.encode(line, code) for line in lines] for code, lines in toy_text.items()}
    recipe = TranslationRecipe(updates=2, learning_rate=0.01, warmup=0.1, evaluations=1, batch_tokens=400)
    objective = Translation(translator, pieces, pieces, recipe)
    on_third_gpu = SimpleNamespace(**vars(translator), device=torch.device("cuda:2"))
    monkeypatch.setattr(torch.cuda, "set_device", current_devices.append)
    monkeypatch.setattr(torch.nn.Module, "to", note_model)
    monkeypatch.setattr(train_single, "build_dynamic_dataset_iter", note_batches)
    monkeypatch.setattr(torch.backends.cudnn, "deterministic", False)  # OpenNMT-py sets it for a GPU.

    history = opennmt.fit(on_third_gpu, objective, recipe, 1, Workspace(tmp_path, "cuda:2", lambda share: None))
    assert history["update"].tolist() == [2]
    assert (current_devices, model_devices, batch_devices) == ([2], {"cuda"}, {2})
