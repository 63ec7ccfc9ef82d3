"""Follows the threads of a block through sm_90 machine code, to see which instructions they issue.

Integers, addresses and predicates are exact. Floating-point arithmetic is not done and gives 1,
apart from the reciprocals that integer division is made of. An unknown instruction is an error.
"""

import functools
import math
import operator
import re
import struct
from collections import Counter, defaultdict
from collections.abc import Iterator

WORD = 0xFFFFFFFF
PARAMETERS = 0x210
INSTRUCTION = re.compile(r"\s*/\*[0-9a-f]+\*/\s+(?:@(\S+)\s+)?([\w.]+)\s*(.*?)\s*;")
WITHOUT_EFFECT = {"NOP", "BSSY", "BSYNC", "BREAK", "WARPSYNC", "YIELD", "ST", "STG", "STS"}
ARITHMETIC = {"FADD", "FMUL", "FFMA", "FMNMX", "LDS", "DADD", "DMUL", "DFMA", "F2F", "FRND"}
COMPARISONS = {
    name: getattr(operator, name.lower()) for name in ["EQ", "NE", "LT", "LE", "GT", "GE"]
}
JOINS = {"AND": operator.and_, "OR": operator.or_, "XOR": operator.xor}

Instruction = tuple[str, str, list[str], list[str]]  # guard, operation, modifiers, operands


def parse(listing: str, kernel: str) -> tuple[list[Instruction], dict[str, int]]:
    """A kernel's instructions and labels, from the output of nvdisasm."""
    section = next(s for s in listing.split("\n.text.")[1:] if kernel in s.partition(":")[0])
    code: list[Instruction] = []
    labels = {}
    for line in section.replace(".reuse", "").splitlines():
        if match := INSTRUCTION.match(line):
            name, *modifiers = match[2].split(".")
            code.append((match[1] or "PT", name.removeprefix("U"), modifiers, match[3].split(", ")))
        elif line.endswith(":"):
            labels[line[:-1]] = len(code)
    return code, labels


def signed(value: int, bits: int = 32) -> int:
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def to_bits(value: float) -> int:
    return int.from_bytes(struct.pack("<f", value), "little")


def truth_table(table: int, *inputs: int) -> int:
    terms = (
        functools.reduce(
            operator.and_, (x if row & 4 >> i else ~x for i, x in enumerate(inputs)), WORD
        )
        for row in range(8)
        if table >> row & 1
    )
    return functools.reduce(operator.or_, terms, 0)


def is_predicate(operand: str) -> bool:
    return operand.lstrip("!U").startswith("P")


class Thread:
    def __init__(self, index: int, memory: bytes, parameters: bytes) -> None:
        self.registers: dict[str, int] = defaultdict(int, {"PT": 1, "UPT": 1, "SR_TID.X": index})
        self.memory = memory
        self.constants = bytes(PARAMETERS) + parameters

    @staticmethod
    def after(register: str, distance: int) -> str:
        return re.sub(r"\d+$", lambda number: str(int(number[0]) + distance), register)

    def get(self, operand: str) -> int:
        if re.match(r"-?(0x|\d)", operand):
            return int(operand, 16) & WORD if "0x" in operand else to_bits(float(operand))
        if operand[0] == "!":
            return 1 - self.get(operand[1:])
        if operand[0] in "-~":
            return (self.get(operand[1:]) ^ WORD) + (operand[0] == "-")
        return self.registers[operand]

    def get_wide(self, operand: str) -> int:
        if "0x" in operand:
            return int(operand, 16)
        return self.get(operand) | self.get(self.after(operand, 1)) << 32

    def get_float(self, operand: str) -> float:
        if "R" not in operand:
            return float(operand.replace("QNAN", "NAN"))
        value: float = struct.unpack("<f", struct.pack("<I", self.get(operand.strip("-|"))))[0]
        return (abs(value) if "|" in operand else value) * (-1 if operand[0] == "-" else 1)

    def put(self, register: str, value: int, words: int = 1) -> None:
        if register[-1].isdigit():
            self.registers[register] = value & WORD
            for i in range(1, words):
                self.registers[self.after(register, i)] = value >> 32 * i & WORD

    def load(self, name: str, modifiers: list[str], to: str, place: str) -> None:
        parts = place[place.rindex("[") + 1 : -1].split("+")
        address = sum(
            self.get_wide(part.removesuffix(".64"))
            if part[:2] in ("-0", "0x") or ".64" in part
            else self.get(part)
            for part in parts
        )
        size = next((m for m in modifiers if m.lstrip("US").isdigit()), "32")
        count = int(size.lstrip("US")) // 8
        data = (self.constants if name == "LDC" else self.memory)[address : address + count]
        if len(data) != count or address % count:
            raise ValueError(f"a load of {count} bytes at {address:#x}")
        self.put(to, int.from_bytes(data, "little", signed=size[0] == "S"), count // 4)

    def add(self, name: str, modifiers: list[str], to: str, operands: list[str]) -> None:
        """The instructions that take and give carries."""
        first = next(i for i, operand in enumerate(operands) if not is_predicate(operand))
        values = [operand for operand in operands[first:] if not is_predicate(operand)]
        total = sum(self.get(operand) for operand in operands[first + len(values) :])
        a, b, bits = self.get(values[0]), self.get(values[1]), 32
        if name == "IMAD":
            product = a * b if "U32" in modifiers else signed(a) * signed(b)
            bits = 64 if "WIDE" in modifiers or "HI" in modifiers else 32
            addend = self.get_wide(values[2]) if bits == 64 else self.get(values[2])
            total += product % (1 << bits) + addend
        elif name == "LEA" and "HI" in modifiers:
            wide = signed(a) if "SX32" in modifiers else a | self.get(values[2]) << 32
            total += (wide << self.get(values[-1]) >> 32 & WORD) + b
        elif name == "LEA":
            total += (a << self.get(values[-1]) & WORD) + b
        else:
            total += sum(map(self.get, values))
        high_half = name == "IMAD" and "HI" in modifiers
        self.put(to, total >> 32 if high_half else total, 2 if "WIDE" in modifiers else 1)
        for i, carry in enumerate(operands[:first]):
            self.put(carry, total >> bits > i)

    def compare(self, name: str, modifiers: list[str], to: str, operands: list[str]) -> None:
        a: float
        b: float
        if name == "ISETP":
            a, b = (
                x if "U32" in modifiers else signed(x)
                for x in (self.get(o) & WORD for o in operands[1:3])
            )
        else:
            a, b = map(self.get_float, operands[1:3])
        result = COMPARISONS[modifiers[0][:2]](a, b)
        if "EX" in modifiers and a == b:
            result = self.get(operands[4])
        join = next(JOINS[m] for m in modifiers if m in JOINS)
        self.put(to, join(result, self.get(operands[3])))

    def compute(self, name: str, modifiers: list[str], operands: list[str]) -> int:
        """The instructions with one result."""
        if name in ARITHMETIC or name == "SHFL":
            return to_bits(1)
        if name == "MUFU":
            return to_bits(1 / self.get_float(operands[0]) if modifiers == ["RCP"] else 1)
        if name == "F2I":
            return 1 if "F64" in modifiers else int(self.get_float(operands[0]))
        if name in ("I2F", "I2FP"):
            if "RP" not in modifiers:
                return to_bits(1)
            value = (self.get_wide if "U64" in modifiers else self.get)(operands[0])
            unit = 1 << max(value.bit_length() - 24, 0)
            return to_bits(math.ceil(value / unit) * unit)
        x = [self.get(operand) & WORD for operand in operands if not operand.startswith("`")]
        if name in ("MOV", "S2R", "S2UR", "R2UR", "CS2R"):
            return x[0]
        if name in ("SEL", "FSEL"):
            return x[0] if x[2] else x[1]
        if name == "IABS":
            return abs(signed(x[0]))
        if name in ("VIMNMX", "VIADDMNMX"):
            pair = [sum(x[:-2]) & WORD, x[-2]]
            return (min if x[-1] else max)(pair, key=int if "U32" in modifiers else signed)
        if name == "SHF":
            wide = x[0] | x[2] << 32
            wide = signed(wide, 64) if "S32" in modifiers or "S64" in modifiers else wide
            return (wide << x[1] if "L" in modifiers else wide >> x[1]) >> 32 * ("HI" in modifiers)
        if name == "PRMT":
            source = (x[0] | x[2] << 32).to_bytes(8, "little")
            picks = (x[1] >> 4 * i & 15 for i in range(4))
            picked = bytes(255 * (source[p & 7] >> 7) if p & 8 else source[p] for p in picks)
            return int.from_bytes(picked, "little")
        if name == "P2R":
            return x[1] & ~x[2] | sum(self.get(f"P{i}") << i for i in range(7)) & x[2]
        raise ValueError(f"unknown instruction {name}")

    def execute(self, name: str, modifiers: list[str], to: str, operands: list[str]) -> None:
        if name in ("LD", "LDG", "LDC"):
            self.load(name, modifiers, to, operands[0])
        elif name in ("IADD3", "VIADD", "IMAD", "LEA"):
            self.add(name, modifiers, to, operands)
        elif name in ("ISETP", "FSETP"):
            self.compare(name, modifiers, to, operands)
        elif name == "PLOP3":
            self.put(to, truth_table(self.get(operands[4]), *map(self.get, operands[1:4])) & 1)
        elif name == "LOP3":
            flag, to, operands = (
                (to, operands[0], operands[1:]) if is_predicate(to) else ("PT", to, operands)
            )
            value = truth_table(self.get(operands[3]), *map(self.get, operands[:3]))
            self.put(to, value)
            self.put(flag, value != 0)
        elif name == "FCHK":
            self.put(to, 0)
        elif name == "HFMA2":  # only ever a way to load a constant
            self.put(to, int.from_bytes(struct.pack("<ee", *map(float, operands[:1:-1])), "little"))
        else:
            wide = name in ("CS2R", "DADD", "DMUL", "DFMA") or (
                name == "F2I" and "U64" in modifiers
            )
            value = self.compute(name, modifiers, operands)
            self.put(
                operands[0] if name == "SHFL" else to, value << 32 * (name[0] == "D"), 1 + wide
            )

    def run(self, code: list[Instruction], labels: dict[str, int]) -> Iterator[int]:
        """Yields the number of each instruction, also of those whose guard is false."""
        at, returns = 0, []
        while True:
            yield at
            guard, name, modifiers, (first, *rest) = code[at]
            at += 1
            if not self.get(guard) or name in WITHOUT_EFFECT or name == "BAR":
                continue
            if name == "EXIT":
                return
            if name == "RET":
                at = returns.pop()
            elif name in ("BRA", "CALL"):
                if "DIV" in modifiers or (rest and not self.get(first)):
                    continue
                if name == "CALL":
                    returns.append(at)
                at = labels[[first, *rest][-1][2:-1]]
            else:
                self.execute(name, modifiers, first, rest)


def issued(listing: str, kernel: str, memory: bytes, parameters: bytes, threads: int) -> float:
    """The mean for a warp, which issues an instruction as often as its busiest lane needs it."""
    code, labels = parse(listing, kernel)
    warps: list[Counter[int]] = [Counter() for _ in range(threads // 32)]
    for index in range(threads):
        warps[index // 32] |= Counter(Thread(index, memory, parameters).run(code, labels))
    return sum(warp.total() for warp in warps) / len(warps)
