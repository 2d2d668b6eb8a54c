//! The rules' patterns. Compiling all of them takes far longer than a run may, so each is compiled only once some text
//! holds the words that it needs.

use std::cell::{Cell, OnceCell};
use std::sync::OnceLock;

use regex::bytes::{Regex, RegexBuilder};
use regex_syntax::ast::{self, Ast};

const FILTER_BITS: usize = 1 << 14;
const SAMPLE: usize = 12;

#[derive(Default)]
pub(super) struct Patterns {
    all: Vec<Pattern>,
    by_source: foldhash::HashMap<String, usize>,
}

struct Pattern {
    source: String,
    needs: OnceLock<Needs>,
    regex: OnceLock<Option<Regex>>,
}

/// What any text that matches must hold.
#[derive(Debug)]
enum Needs {
    /// A sample, with repeats where there are fewer.
    Trigrams([u16; SAMPLE]),
    All(Vec<Needs>),
    Any(Vec<Needs>),
}

impl Needs {
    fn is_nothing(&self) -> bool {
        matches!(self, Self::All(parts) if parts.is_empty())
    }
}

pub(super) fn compile(source: &str) -> Result<Regex, regex::Error> {
    RegexBuilder::new(source)
        .unicode(false)
        .case_insensitive(true)
        .build()
}

impl Patterns {
    /// Rules share many patterns, and each is kept once.
    pub fn register(&mut self, source: &str) -> usize {
        *self.by_source.entry(source.to_owned()).or_insert_with(|| {
            self.all.push(Pattern {
                source: source.to_owned(),
                needs: OnceLock::new(),
                regex: OnceLock::new(),
            });
            self.all.len() - 1
        })
    }

    pub fn regex(&self, index: usize) -> Option<&Regex> {
        let pattern = &self.all[index];
        pattern
            .regex
            .get_or_init(|| compile(&pattern.source).ok())
            .as_ref()
    }

    pub fn is_match(&self, index: usize, text: &str) -> bool {
        (self.all[index].regex.get().is_some() || Trigrams::of(text).allow(self.needs(index)))
            && self
                .regex(index)
                .is_some_and(|regex| regex.is_match(text.as_bytes()))
    }

    fn needs(&self, index: usize) -> &Needs {
        let pattern = &self.all[index];
        pattern.needs.get_or_init(|| {
            ast::parse::Parser::new()
                .parse(&pattern.source)
                .map_or(Needs::All(Vec::new()), |ast| needs_of(&ast))
        })
    }
}

fn trigrams(text: &[u8]) -> impl Iterator<Item = u16> {
    let hash = |three: &[u8]| {
        u32::from_le_bytes([three[0] | 0x20, three[1] | 0x20, three[2] | 0x20, 0])
            .wrapping_mul(0x9e37_79b1)
    };
    text.windows(3)
        .map(move |three| (hash(three) >> (32 - FILTER_BITS.ilog2())) as u16)
}

fn needs_of(ast: &Ast) -> Needs {
    use ast::{RepetitionKind::*, RepetitionRange::*};
    match ast {
        Ast::Group(group) => needs_of(&group.ast),
        Ast::Alternation(choice) => {
            let parts: Vec<_> = choice.asts.iter().map(needs_of).collect();
            if parts.iter().any(Needs::is_nothing) {
                Needs::All(Vec::new())
            } else {
                Needs::Any(parts)
            }
        }
        Ast::Repetition(repeated)
            if matches!(
                repeated.op.kind,
                OneOrMore | Range(Exactly(1..) | AtLeast(1..) | Bounded(1.., _))
            ) =>
        {
            needs_of(&repeated.ast)
        }
        Ast::Concat(sequence) => {
            let letter = |ast: &Ast| {
                if let Ast::Literal(literal) = ast {
                    u8::try_from(literal.c).ok().filter(u8::is_ascii)
                } else {
                    None
                }
            };
            let words = sequence
                .asts
                .split(|ast| letter(ast).is_none())
                .map(|run| run.iter().filter_map(letter).collect::<Vec<_>>());
            let all: Vec<_> = words
                .flat_map(|word| trigrams(&word).collect::<Vec<_>>())
                .collect();
            let own = (!all.is_empty()).then(|| {
                Needs::Trigrams(std::array::from_fn(|at| {
                    all[(SAMPLE - 1 - at) * (all.len() - 1) / (SAMPLE - 1)]
                }))
            });
            let nested = sequence
                .asts
                .iter()
                .filter(|ast| matches!(ast, Ast::Group(_) | Ast::Repetition(_)))
                .map(needs_of);
            let mut parts: Vec<_> = own
                .into_iter()
                .chain(nested)
                .filter(|part| !part.is_nothing())
                .collect();
            if parts.len() == 1 {
                parts.remove(0)
            } else {
                Needs::All(parts)
            }
        }
        _ => Needs::All(Vec::new()),
    }
}

struct Trigrams([u64; FILTER_BITS / 64]);

impl Trigrams {
    fn of(text: &str) -> Self {
        let mut bits = [0; FILTER_BITS / 64];
        trigrams(text.as_bytes()).for_each(|hash| bits[usize::from(hash / 64)] |= 1 << (hash % 64));
        Self(bits)
    }

    #[inline(always)]
    fn allow(&self, needs: &Needs) -> bool {
        let has =
            |hash: &u16| self.0[usize::from(hash / 64) % self.0.len()] >> (hash % 64) & 1 == 1;
        // The first few together make one branch that nearly always goes the same way.
        if let Needs::Trigrams(hashes) = needs {
            has(&hashes[0]) & has(&hashes[5]) & has(&hashes[SAMPLE - 1]) && hashes.iter().all(has)
        } else {
            self.allow_parts(needs)
        }
    }

    fn allow_parts(&self, needs: &Needs) -> bool {
        match needs {
            Needs::All(parts) => parts.iter().all(|part| self.allow(part)),
            Needs::Any(parts) => parts.iter().any(|part| self.allow(part)),
            Needs::Trigrams(_) => self.allow(needs),
        }
    }
}

/// One text, with what is known so far of the patterns that it matches.
pub(super) struct Haystack<'h> {
    patterns: &'h Patterns,
    text: &'h str,
    trigrams: OnceCell<Trigrams>,
    known: Vec<Cell<Option<bool>>>,
}

impl<'h> Haystack<'h> {
    pub fn new(patterns: &'h Patterns, text: &'h str) -> Self {
        Self {
            patterns,
            text,
            trigrams: OnceCell::new(),
            known: vec![Cell::new(None); patterns.all.len()],
        }
    }

    /// False only if it surely does not match. Compiles nothing.
    pub fn may_match(&self, index: usize) -> bool {
        self.known[index].get().unwrap_or_else(|| {
            let may = self
                .trigrams
                .get_or_init(|| Trigrams::of(self.text))
                .allow(self.patterns.needs(index));
            self.known[index].set((!may).then_some(false));
            may
        })
    }

    pub fn matches(&self, index: usize) -> bool {
        let test = || {
            self.may_match(index)
                && self
                    .patterns
                    .regex(index)
                    .is_some_and(|regex| regex.is_match(self.text.as_bytes()))
        };
        let matches = self.known[index].get().unwrap_or_else(test);
        self.known[index].set(Some(matches));
        matches
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::RuleSet;

    #[test]
    fn the_filter_never_hides_a_match() {
        let rules = RuleSet::built_in();
        let examples: Vec<_> = rules
            .all()
            .iter()
            .flat_map(|rule| rule.examples.wins.iter().chain(&rule.examples.near_misses))
            .collect();
        let mut hidden = 0;
        for text in examples.into_iter().step_by(7) {
            let haystack = Haystack::new(&rules.patterns, text);
            for index in (0..rules.patterns.all.len()).filter(|&index| !haystack.may_match(index)) {
                hidden += 1;
                assert!(
                    !rules
                        .patterns
                        .regex(index)
                        .unwrap()
                        .is_match(text.as_bytes()),
                    "{} on {text}",
                    rules.patterns.all[index].source
                );
            }
        }
        assert!(hidden > 1000, "the filter should spare most patterns");
    }
}
