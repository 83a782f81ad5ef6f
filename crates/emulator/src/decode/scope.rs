//! What names stand for.

use std::collections::HashMap;

use crate::address::{DYNAMIC_SHARED_SLOT, FIRST_STATIC_SHARED_SLOT, SHARED_SLOT_BITS, SHARED_SLOTS};
use crate::error::{Error, Result};
use crate::program::{Parameter, Register};
use crate::syntax::Variable;
use crate::types::{Space, Type};

/// A function or a variable whose address is the same in every thread.
#[derive(Clone, Copy, Debug)]
pub struct Symbol {
    /// Its place in the module's list, by which uses are tracked.
    pub id: usize,
    /// `Generic` for a function.
    pub space: Space,
    pub address: u64,
}

#[derive(Clone, Debug)]
pub enum Binding<'a> {
    Register(Register, Type),
    Symbol(Symbol),
    KernelParameter(u64),
    /// A `.param` variable in the frame.
    Parameter(Parameter),
    /// A `.local` variable, by its offset from the frame's address.
    Local(u64),
    /// By the index of its statement.
    Label(usize),
    BranchTargets(Vec<&'a str>),
    CallSignature,
}

#[derive(Default)]
struct Scope<'a> {
    names: HashMap<&'a str, Binding<'a>>,
    /// `name<count>`. Each gets its register when it is first used, since the count may be huge.
    families: HashMap<&'a str, (u64, Type)>,
}

pub struct Scopes<'a> {
    open: Vec<Scope<'a>>,
    pub registers: u32,
}

impl<'a> Scopes<'a> {
    /// Bounds the time that a name takes to find.
    const MAX_DEPTH: usize = 256;

    pub fn new() -> Self {
        Self { open: vec![Scope::default()], registers: Register::RESERVED }
    }

    pub fn open(&mut self) -> Result<()> {
        if self.open.len() > Self::MAX_DEPTH {
            return Err(Error::invalid(format_args!("scopes are nested over {} deep", Self::MAX_DEPTH)));
        }
        self.open.push(Scope::default());
        Ok(())
    }

    pub fn close(&mut self) {
        self.open.pop();
    }

    pub fn new_register(&mut self) -> Register {
        self.registers += 1;
        Register(self.registers - 1)
    }

    fn innermost(&mut self) -> &mut Scope<'a> {
        self.open.last_mut().expect("the parameters' scope is never closed")
    }

    pub fn declare(&mut self, name: &'a str, binding: Binding<'a>) -> Result<()> {
        self.innermost().names.insert(name, binding).map_or(Ok(()), |_| Err(declared_twice(name)))
    }

    pub fn declare_registers(&mut self, name: &'a str, count: Option<u64>, ty: Type) -> Result<()> {
        let Some(count) = count else {
            let register = self.new_register();
            return self.declare(name, Binding::Register(register, ty));
        };
        self.innermost().families.insert(name, (count, ty)).map_or(Ok(()), |_| Err(declared_twice(name)))
    }

    pub fn find(&mut self, name: &'a str) -> Option<Binding<'a>> {
        let (family, number) = name.split_at(name.trim_end_matches(|c: char| c.is_ascii_digit()).len());
        for depth in (0..self.open.len()).rev() {
            if let Some(binding) = self.open[depth].names.get(name) {
                return Some(binding.clone());
            }
            if let Some(&(count, ty)) = self.open[depth].families.get(family)
                && number.parse().is_ok_and(|number: u64| number < count)
            {
                let binding = Binding::Register(self.new_register(), ty);
                self.open[depth].names.insert(name, binding.clone());
                return Some(binding);
            }
        }
        None
    }
}

pub fn undeclared(name: &str) -> Error {
    Error::invalid(format_args!("`{name}` is not declared"))
}

pub fn declared_twice(name: &str) -> Error {
    Error::invalid(format_args!("`{name}` is declared twice"))
}

/// The module's symbols, and which of them each one uses.
#[derive(Default)]
pub struct Symbols<'a> {
    pub by_name: HashMap<&'a str, Symbol>,
    pub uses: Vec<Vec<usize>>,
    /// The sized `.shared` variables in the order of their slots: the symbol, the name and the bytes.
    pub shared: Vec<(usize, &'a str, usize)>,
}

impl<'a> Symbols<'a> {
    pub fn add(&mut self, space: Space, address: u64) -> Symbol {
        self.uses.push(Vec::new());
        Symbol { id: self.uses.len() - 1, space, address }
    }

    pub fn add_shared(&mut self, variable: &Variable<'a>) -> Result<Symbol> {
        const MOST_BYTES: usize = 48 << 10;

        let (name, bytes) = (variable.name, variable.bytes);
        let slot = if variable.external { DYNAMIC_SHARED_SLOT } else { FIRST_STATIC_SHARED_SLOT + self.shared.len() };
        if bytes > MOST_BYTES {
            return Err(Error::invalid(format_args!("`{name}` has {bytes} bytes, past the limit of {MOST_BYTES}")));
        }
        if slot >= SHARED_SLOTS {
            return Err(Error::invalid(format_args!("a module may have {} shared variables", self.shared.len())));
        }
        let symbol = self.add(Space::Shared, (slot as u64) << SHARED_SLOT_BITS);
        if !variable.external {
            self.shared.push((symbol.id, name, bytes));
        }
        Ok(symbol)
    }

    /// Finds `name`, and notes that `user` needs it.
    pub fn resolve(&mut self, name: &str, user: usize) -> Option<Symbol> {
        let symbol = *self.by_name.get(name)?;
        self.uses[user].push(symbol.id);
        Some(symbol)
    }

    /// For each symbol, whether `root` needs it, however indirectly.
    pub fn reached_from(&self, root: usize) -> Vec<bool> {
        let (mut reached, mut to_visit) = (vec![false; self.uses.len()], vec![root]);
        while let Some(id) = to_visit.pop() {
            if !std::mem::replace(&mut reached[id], true) {
                to_visit.extend(&self.uses[id]);
            }
        }
        reached
    }
}
