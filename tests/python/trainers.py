"""Usage: trainers.py FUNCTION [ARGUMENT], as each process of a job, with RANK and WORLD_SIZE set.

Trains on ./corpus for three epochs, and again from each checkpoint that this has saved. It writes
what it was given to FUNCTION-RANK.json: for each run, the step it began at, and its batches.
"""

import json
import os
import sys
import warnings
from pathlib import Path

import speechfeat
import torch
from loading import AUGMENT

EPOCHS = 3
RANK, WORLD_SIZE = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])


def make_loader(kind=speechfeat.torch.Loader, **options):
    return kind("corpus", AUGMENT, max_frames=1000, order="shuffle", threads=1, **options)


def stops(steps):
    """Within the second epoch, at its last step, and just after that."""
    return [steps + 2, 2 * steps, 2 * steps + 1]


class Model(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.layer = torch.nn.Linear(40, 1)
        self.seen = []

    def forward(self, features, lengths, keys, texts, speakers):
        self.seen.append([keys, features.double().abs().sum().item()])
        return {"loss": self.layer(features).square().mean()}


def join():
    torch.distributed.init_process_group("gloo")


def train_in_a_loop(wrap):
    """The gradients' exchange would hang if the ranks took different numbers of steps."""

    def run(step=0, saved=None):
        loader, model, checkpoints = wrap(make_loader()), Model(), {}
        shared = torch.nn.parallel.DistributedDataParallel(model)
        if saved:
            loader.load_state_dict(saved["position"])
        for epoch in range(saved["epoch"] if saved else 0, EPOCHS):
            for batch in loader:
                shared(**batch)["loss"].backward()
                step += 1
                checkpoints[step] = {"epoch": epoch, "position": loader.state_dict()}
        # Every rank goes on from what the first has saved.
        torch.distributed.broadcast_object_list(first := [checkpoints])
        return model.seen, first[0]

    join()
    seen, checkpoints = run()
    return [(0, seen), *((s, run(s, checkpoints[s])[0]) for s in stops(len(seen) // EPOCHS))]


def plain():
    return train_in_a_loop(lambda loader: loader)


def stateful():
    from torchdata.stateful_dataloader import StatefulDataLoader

    return train_in_a_loop(
        lambda loader: StatefulDataLoader(loader, batch_size=None, num_workers=2)
    )


def fit(loader, checkpoint=None, callbacks=(), epochs=EPOCHS):
    import lightning

    class Module(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.model = Model()

        def training_step(self, batch):
            if isinstance(batch, tuple):
                return self.model(torch.as_tensor(batch.features), *batch[1:4], None)
            return self.model(**batch)

        def configure_optimizers(self):
            return torch.optim.SGD(self.parameters(), 1e-6)

    module = Module()
    lightning.Trainer(
        accelerator="cpu",
        devices=WORLD_SIZE,
        strategy="ddp" if WORLD_SIZE > 1 else "auto",
        max_epochs=epochs,
        callbacks=list(callbacks),
        enable_checkpointing=bool(callbacks),
        logger=False,
        enable_progress_bar=False,
        enable_model_summary=False,
    ).fit(module, loader, ckpt_path=checkpoint)
    return module.model.seen


def under_lightning():
    from lightning.pytorch.callbacks import ModelCheckpoint

    callbacks = [
        ModelCheckpoint("steps", "{step}", every_n_train_steps=1, save_top_k=-1),
        ModelCheckpoint("epochs", "{epoch}", save_top_k=-1),
    ]
    # Before the trainer has joined its processes, nothing tells the loader its rank.
    del os.environ["RANK"]
    seen = fit(make_loader(), callbacks=callbacks)
    steps = len(seen) // EPOCHS
    runs = [(step, fit(make_loader(), f"steps/step={step}.ckpt")) for step in stops(steps)]
    return [(0, seen), *runs, (steps, fit(make_loader(), "epochs/epoch=0.ckpt"))]


def make_trainer(loader, own_loader=True, **options):
    import transformers

    class Trainer(transformers.Trainer):
        def get_train_dataloader(self):
            return loader if own_loader else super().get_train_dataloader()

    arguments = transformers.TrainingArguments(
        "out",
        use_cpu=True,
        ddp_backend="gloo" if WORLD_SIZE > 1 else None,
        num_train_epochs=EPOCHS,
        save_steps=1,
        report_to=[],
        disable_tqdm=True,
        **options,
    )
    return Trainer(Model(), arguments, train_dataset=None if own_loader else loader)


def under_transformers():
    def run(step=0):
        trainer = make_trainer(make_loader(), save_strategy="no" if step else "steps")
        trainer.train(f"out/checkpoint-{step}" if step else None)
        return trainer.model.seen

    seen = run()
    return [(0, seen), *((step, run(step)) for step in stops(len(seen) // EPOCHS))]


def as_train_dataset():
    """What each kind of loader says when accelerate shares out its batches once more."""
    messages = []
    for loader in (make_loader(), make_loader(speechfeat.Loader, rank=RANK, world_size=WORLD_SIZE)):
        config = {"dispatch_batches": False}
        try:
            make_trainer(loader, False, accelerator_config=config).train()
        except speechfeat.Error as error:
            messages.append(str(error))
    return messages


def plain_loader_under_lightning(seed):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        seen = fit(make_loader(speechfeat.Loader, bucket=0, seed=int(seed)), epochs=8)
    return seen, [str(w.message) for w in caught if w.category is speechfeat.UsageWarning]


def wrapped_under_lightning():
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        fit(torch.utils.data.DataLoader(make_loader(), batch_size=None), epochs=1)
    return [str(w.message) for w in caught if w.category is speechfeat.UsageWarning]


if __name__ == "__main__":
    torch.set_num_threads(1)
    Path(f"{sys.argv[1]}-{RANK}.json").write_text(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
    if torch.distributed.is_initialized():
        torch.distributed.barrier()
        torch.distributed.destroy_process_group()
