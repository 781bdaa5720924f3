//! The code of each class of `cases.cs`. `INSTA_UPDATE=always` refreshes the snapshots.

use crate::{image_of, load, lower_checked, main_module};
use std::fmt::Write;

#[test]
fn cases_lower_as_recorded() {
    let module = main_module(load(image_of("cases.cs")));
    for name in ["Stack", "Structs", "Folding", "Intrinsics", "Calls", "Handlers"] {
        let class = module.find_definition("", name).unwrap();
        let mut text = String::new();
        for row in module.assembly.methods_of(class.row).unwrap() {
            let method = class.ty().unwrap().method(row).unwrap();
            let method = method
                .instantiate(&vec![module.universe.known(cilica_types::Known::Int32).unwrap(); method.arity.into()]);
            let code = lower_checked(method.unwrap()).unwrap();
            writeln!(text, "{code}").unwrap();
            for handler in code.handlers {
                if let cilica_lower::Clause::Filter(filter) = handler.clause {
                    writeln!(text, "{}", lower_checked(filter).unwrap()).unwrap();
                }
            }
        }
        insta::with_settings!({ prepend_module_to_snapshot => false, omit_expression => true }, {
            insta::assert_snapshot!(name.to_lowercase(), text);
        });
    }
}
