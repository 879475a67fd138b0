//! What to do with a patch that seems to have been applied already.

use super::options::Options;

#[derive(PartialEq)]
pub enum Answer {
    Reverse,
    ApplyAnyway,
    Skip,
}

/// Prints `finding`, and answers GNU patch's questions from the options, or else with their default answers.
pub fn ask(finding: &str, options: &Options) -> Answer {
    if options.forward {
        options.say(&format!("{finding}  Skipping patch."));
        Answer::Skip
    } else if options.force {
        options.inform(&format!("{finding}  Applying it anyway."));
        Answer::ApplyAnyway
    } else if options.batch {
        options.say(&format!("{finding}  {} -R.", if options.reverse { "Ignoring" } else { "Assuming" }));
        Answer::Reverse
    } else {
        let verb = if options.reverse { "Ignore" } else { "Assume" };
        options.say(&format!("{finding}  {verb} -R? [n] \nApply anyway? [n] "));
        options.inform("Skipping patch.");
        Answer::Skip
    }
}
