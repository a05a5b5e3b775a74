//! Takes a source through the stages, to gather its files or to compile it.

use std::collections::HashSet;
use std::sync::Arc;

use calor_model::{
    Diagnostic, Link, Linker, Map, Module, Name, Program, Restrictions, Schemas, Severity, Span,
    Target,
};
use calor_source::{File, Purpose, Reader, Source};

use crate::blueprint::{Blueprint, Sections, VERSION_KEY};
use crate::files::{BINARY, Files};
use crate::functions::{EvaluationSite, Lowering, literal};
use crate::install::{self, Errand, Install};
use crate::instances::Instances;
use crate::report::Report;

/// Whether the file is meant as a blueprint, even if it is broken.
pub fn is_blueprint(file: &File) -> bool {
    file.text().contains(VERSION_KEY)
        && match file.document() {
            Ok(document) => document.root.get(VERSION_KEY).is_some(),
            Err(_) => file
                .text()
                .trim_start_matches('\u{feff}')
                .lines()
                .any(|line| line.starts_with(VERSION_KEY)),
        }
}

/// Adds to `source` the files that the blueprint names. Its inputs must be in place, as they may
/// name scripts. A file that cannot be read is reported by [`compile`].
pub fn gather(source: &mut Source, reader: &dyn Reader) {
    settle(source, reader, |files| drop(Sections::read(&mut Report::default(), files)));
    if settle(source, reader, |files| drop(translate(files, Purpose::Validate, None))) {
        for key in reader.list() {
            let binary = source.load(reader, &key, &Span::default()).filter(File::is_binary);
            binary.into_iter().for_each(|file| source.insert(format!("{key}{BINARY}"), file));
        }
    }
}

/// Each input as it is written, in the blueprint or in what that imports. No secret is marked.
pub fn declared_inputs(source: &Source) -> Map {
    let sections = Sections::read(&mut Report::default(), &Files::new(source));
    sections.all("inputs").map(|entry| (entry.key.clone(), entry.value.value().clone())).collect()
}

/// Never fails: what is wrong is in the program's diagnostics.
pub fn compile(source: &Source, purpose: Purpose) -> Program {
    program(source, purpose, None)
}

/// A stack's program, with a step added for each instance that the errand is run on.
pub fn compile_errand(source: &Source, errand: &Errand) -> Program {
    program(source, Purpose::Deploy, Some(errand))
}

fn program(source: &Source, purpose: Purpose, errand: Option<&Errand>) -> Program {
    let (install, parameters, mut report) = translate(&Files::new(source), purpose, errand);
    if !source.environments.is_empty() {
        report.error(
            &Span::default(),
            "a blueprint takes no environment",
            "give its inputs with `-i FILE`",
        );
    }
    let Install { module, markers } = install.filter(|_| !report.has_errors()).unwrap_or_default();
    let root = Module { name: source.template.clone(), ..module }.into();
    let linker = Arc::new(Types { markers: markers.into() });
    let secrets = source.secrets.values().map(|given| given.value.clone().into_secret()).collect();
    Program { root, parameters, secrets, lookups: Vec::new(), linker, diagnostics: report.finish() }
}

/// Loads what `stage` misses until that brings nothing new. Says whether it needs the whole folder.
fn settle(source: &mut Source, reader: &dyn Reader, stage: impl Fn(&Files)) -> bool {
    loop {
        let files = Files::new(source);
        stage(&files);
        let (missing, needs_folder) = (files.missing.take(), files.needs_folder.get());
        if missing.iter().filter_map(|(key, span)| source.load(reader, key, span)).count() == 0 {
            return needs_folder;
        }
    }
}

fn translate(
    files: &Files,
    purpose: Purpose,
    errand: Option<&Errand>,
) -> (Option<Install>, Map, Report) {
    let mut report = Report::default();
    let Some(blueprint) = Blueprint::parse(&mut report, files) else {
        return (None, Map::new(), report);
    };
    Lowering::new(&blueprint, files, None, &mut report).check_everything();
    let is_deploying = purpose == Purpose::Deploy;
    let bound = blueprint.bind(&mut report, &files.source.parameters, is_deploying);

    // An input that nothing reads may hold a mistake, as it may in Cloudify.
    let mut unread = Report::default();
    let mut lowering = Lowering::new(&blueprint, files, Some(&bound), &mut unread);
    let parameters = blueprint.inputs.iter().map(|(name, input)| {
        let value = lowering.preview(&bound[name], EvaluationSite::Outside);
        (name.clone(), input.marked(literal(value.clone())).constant().cloned().unwrap_or(value))
    });
    let parameters = parameters.collect();
    if report.has_errors() {
        return (None, parameters, report);
    }

    let mut later = Report::default();
    let install =
        deploy(Lowering::new(&blueprint, files, Some(&bound), &mut later), purpose, errand);
    for diagnostic in later.finish() {
        let severity = if is_deploying { diagnostic.severity } else { Severity::Warning };
        report.add(Diagnostic { severity, ..diagnostic });
    }
    (install.filter(|_| is_deploying), parameters, report)
}

fn deploy(mut lowering: Lowering, purpose: Purpose, errand: Option<&Errand>) -> Option<Install> {
    lowering.check_everything();
    let instances =
        Instances::expand(&mut lowering).map_err(|error| lowering.report.add(*error)).ok()?;
    Some(install::lay_out(lowering, &instances, purpose, errand))
}

/// A blueprint names no resource type itself, so there is nothing to map but its nodes' own types.
#[derive(Clone)]
struct Types {
    /// The resources that only stand for a node.
    markers: Arc<HashSet<Name>>,
}

impl Linker for Types {
    fn link(
        &self,
        resource: &str,
        type_name: &str,
        _: &Span,
        _: Schemas,
    ) -> Result<Link, Box<Diagnostic>> {
        let name = if self.markers.contains(resource) { "OS::Heat::None" } else { type_name };
        Ok(Link {
            target: Target::Type(name.into()),
            inner: Arc::new(self.clone()),
            hooks: Vec::new(),
            restrictions: Restrictions::default(),
        })
    }
}
