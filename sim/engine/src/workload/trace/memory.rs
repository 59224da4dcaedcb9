//! The memory that a log states for a job, before the machine's unit is known.

use hiersim_base::input::{
    InputError,
    table::{Column, Table, is_missing},
};

pub(super) const KILOBYTE: u64 = 1 << 10;
pub(in crate::workload) const MEGABYTE: u64 = 1 << 20;
pub(in crate::workload) const GIGABYTE: u64 = 1 << 30;

/// The bytes in `M`, `MB`, `MiB` and the like. Schedulers mean powers of 1,024 by all of them.
pub(in crate::workload) fn bytes_in(unit: &str) -> Option<u64> {
    let unit = unit.to_lowercase();
    if ["b", "bytes"].contains(&&*unit) {
        return Some(1);
    }
    let (prefix, rest) = unit.split_at_checked(1)?;
    let power = "kmgtp".find(prefix)?;
    (["", "b", "ib"].contains(&rest)).then_some(KILOBYTE << (10 * power))
}

/// What an amount of memory is for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Per {
    #[default]
    Job,
    Node,
    Cpu,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct MemoryUnit {
    /// `None` for the unit of the machine.
    pub(super) bytes: Option<u64>,
    pub(super) per: Per,
}

impl MemoryUnit {
    pub(super) const fn of(bytes: u64, per: Per) -> MemoryUnit {
        MemoryUnit {
            bytes: Some(bytes),
            per,
        }
    }

    /// Reads `MB`, `GB/node` and `MB/cpu`, and Slurm's `Gn` and `Mc`.
    pub(super) fn parse(text: &str) -> Option<MemoryUnit> {
        let text = text.trim().to_lowercase();
        let endings = [
            ("/job", Per::Job),
            ("/node", Per::Node),
            ("/cpu", Per::Cpu),
            ("/core", Per::Cpu),
            ("n", Per::Node),
            ("c", Per::Cpu),
            ("", Per::Job),
        ];
        (endings.into_iter())
            .find_map(|(end, per)| Some(MemoryUnit::of(bytes_in(text.strip_suffix(end)?)?, per)))
    }
}

/// The default asks for none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Memory {
    /// In parts of the unit, of which it has a `GIGABYTE`, if that is the machine's. Else in bytes.
    amount: u64,
    is_in_machine_units: bool,
    per: Per,
}

impl Memory {
    /// A negative amount is none.
    pub(super) fn new(amount: f64, unit: MemoryUnit) -> Memory {
        Memory {
            amount: (amount * unit.bytes.unwrap_or(GIGABYTE) as f64).ceil() as u64,
            is_in_machine_units: unit.bytes.is_none(),
            per: unit.per,
        }
    }

    /// Reads `1.5`, `4GB` or `2800Mc`. `usual` is the unit of a bare number.
    pub(super) fn parse(text: &str, usual: MemoryUnit) -> Option<Memory> {
        let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic() || c == '/');
        let mut unit = match &text[number.len()..] {
            "" => usual,
            "n" | "c" if number == "0" => usual,
            unit => MemoryUnit::parse(unit)?,
        };
        if unit.per == Per::Job && !text.ends_with("/job") {
            unit.per = usual.per;
        }
        if let Some(memory) = Memory::flagged_per_cpu(number.trim(), unit) {
            return Some(memory);
        }
        let amount: f64 = number.trim().parse().ok()?;
        amount.is_finite().then(|| Memory::new(amount, unit))
    }

    /// Slurm sets the highest bit, of 64 or once of 32, to say that its megabytes are for each CPU.
    fn flagged_per_cpu(number: &str, unit: MemoryUnit) -> Option<Memory> {
        const MOST_MEGABYTES: u64 = 1 << 30;
        let number: u64 = number.parse().ok()?;
        let may_be_slurms = unit.bytes.is_none_or(|bytes| bytes == MEGABYTE);
        let without = |flag: u64| {
            number
                .checked_sub(flag)
                .filter(|&rest| rest < MOST_MEGABYTES)
        };
        let megabytes = (without(1 << 63)).or(without(1 << 31).filter(|_| may_be_slurms))?;
        let unit = MemoryUnit::of(MEGABYTE, Per::Cpu);
        Some(Memory::new(megabytes as f64, unit))
    }

    /// The present row's cell.
    pub(super) fn read(
        table: &Table,
        column: Option<Column>,
        usual: MemoryUnit,
    ) -> Result<Memory, InputError> {
        let Some(column) = column.filter(|&column| !is_missing(table.text(column))) else {
            return Ok(Memory::default());
        };
        let text = (table.number(column, false)?).unwrap_or(table.text(column).into());
        let with_point = || Memory::parse(&text.replace(',', "."), usual);
        // `1,024 MB` may have grouped digits, but `1,5 GB` cannot.
        let is_decimal_comma = (text.split_once(','))
            .is_some_and(|(_, rest)| rest.bytes().take_while(u8::is_ascii_digit).count() != 3);
        let remedy =
            "write it as 1.5, 4GB or 2800MB/cpu, or leave the column out with --columns memory=";
        match Memory::parse(&text, usual).or_else(|| with_point().filter(|_| is_decimal_comma)) {
            Some(memory) if memory.amount == u64::MAX => {
                Err(table.refuse(column, "is too large", remedy))
            }
            Some(memory) => Ok(memory),
            None => Err(table.refuse(column, "is not an amount of memory", remedy)),
        }
    }

    pub(super) fn is_some(self) -> bool {
        self.amount > 0
    }

    /// For each of `nodes`, and at least, if it has no unit.
    pub(super) fn bare_per_node(self, nodes: u64) -> Option<u64> {
        let sharers = if self.per == Per::Job {
            nodes.max(1)
        } else {
            1
        };
        (self.is_in_machine_units && self.is_some()).then(|| self.amount / GIGABYTE / sharers)
    }

    /// For the whole job, on a machine that counts memory in `machine_unit` bytes.
    pub(super) fn bytes(self, nodes: u64, cpus: u64, machine_unit: u64) -> u64 {
        let copies = match self.per {
            Per::Job => 1,
            Per::Node => nodes,
            Per::Cpu => cpus,
        };
        let total = self.amount.saturating_mul(copies);
        if !self.is_in_machine_units {
            return total;
        }
        let bytes = (u128::from(total) * u128::from(machine_unit)).div_ceil(GIGABYTE.into());
        bytes.try_into().unwrap_or(u64::MAX)
    }
}
