use crate::source::SourceMap;
use crate::types::{Space, Type};

#[derive(Default)]
pub struct Module<'a> {
    pub architecture: u32,
    pub variables: Vec<Variable<'a>>,
    pub functions: Vec<Function<'a>>,
    /// Each new name, the function that it stands for, and the line.
    pub aliases: Vec<(&'a str, &'a str, u32)>,
    pub source_map: SourceMap,
}

pub struct Variable<'a> {
    pub name: &'a str,
    pub line: u32,
    pub space: Space,
    pub element: Type,
    pub align: usize,
    pub bytes: usize,
    pub external: bool,
    pub initialiser: Vec<Initialiser<'a>>,
}

pub enum Initialiser<'a> {
    Literal(Literal),
    /// The bits of `mask` in an address, moved down to bit 0.
    Address {
        symbol: &'a str,
        offset: u64,
        mask: u64,
    },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Literal {
    Integer(u64),
    Single(u32),
    Double(u64),
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Directives {
    pub required_block: Option<[u32; 3]>,
    pub largest_block: Option<[u32; 3]>,
    pub required_cluster: Option<[u32; 3]>,
    pub explicit_cluster: bool,
}

pub struct Function<'a> {
    pub name: &'a str,
    pub line: u32,
    pub is_kernel: bool,
    pub results: Vec<Variable<'a>>,
    pub parameters: Vec<Variable<'a>>,
    pub directives: Directives,
    /// With its outer braces, each statement with its line. Empty for a declaration.
    pub body: Vec<(Statement<'a>, u32)>,
}

pub enum Statement<'a> {
    OpenScope,
    CloseScope,
    /// With a count, `name<count>` declares `name0` and on.
    Registers {
        name: &'a str,
        count: Option<u64>,
        ty: Type,
    },
    Variable(Variable<'a>),
    Label(&'a str),
    BranchTargets(&'a str, Vec<&'a str>),
    /// A prototype or a list of targets, which an indirect call names.
    CallSignature(&'a str),
    Instruction(Instruction<'a>),
}

pub struct Instruction<'a> {
    pub guard: Option<Operand<'a>>,
    /// With its modifiers, as in `ld.global.u32`.
    pub opcode: &'a str,
    pub operands: Vec<Operand<'a>>,
}

#[derive(Debug)]
pub enum Operand<'a> {
    Name(&'a str),
    /// `!p`
    Negated(&'a str),
    /// `variable+4`
    Offset(&'a str, u64),
    Literal(Literal),
    /// `[base+4]`
    Address(Option<&'a str>, u64),
    /// `d|p`
    Pair(&'a str, &'a str),
    /// `{a, b}`
    Vector(Vec<Operand<'a>>),
    /// `(a, b)`
    List(Vec<&'a str>),
}
