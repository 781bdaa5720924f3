//! IL that breaks a rule.

use crate::{image_of, load, lower_checked, main_module, method_at};
use cilica_lower::Op;
use cilica_types::Fault;

#[test]
fn each_method_throws_for_the_reason_that_names_it() {
    let module = main_module(load(image_of("invalid.il")));
    let methods = module.assembly.methods_of(module.find_definition("", "Invalid").unwrap().row).unwrap();
    assert!(methods.len() > 0);
    for method in methods.map(|row| method_at(module, row).unwrap()) {
        let code = lower_checked(method).unwrap();
        let [Op::Fail(error)] = code.ops else { panic!("accepted: {code}") };
        assert_eq!(error.fault(), Fault::InvalidProgram, "{code}");
        assert!(error.to_string().ends_with(&format!(": {}.", method.name)), "{code}");
    }
}
