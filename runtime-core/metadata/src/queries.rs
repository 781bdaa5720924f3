//! The relations between tables: lists, owners, and the rows that point at a given one.

use crate::*;
use core::marker::PhantomData;

/// A nested type has an empty namespace, and the name does not include its enclosing type's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TypeName<'a> {
    pub namespace: &'a str,
    pub name: &'a str,
}

impl core::fmt::Display for TypeName<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        write!(f, "{}{}{}", self.namespace, if self.namespace.is_empty() { "" } else { "." }, self.name)
    }
}

/// The rows of one list, such as a type's methods, in ascending order.
#[derive(Clone)]
pub struct Members<'a, R> {
    row: u32,
    left: u32,
    emitted: Option<&'a dyn Emitted>,
    table: PhantomData<R>,
}

impl<'a, R> Members<'a, R> {
    fn new(first: u32, count: u32, emitted: Option<&'a dyn Emitted>) -> Self {
        Self { row: first, left: count, emitted, table: PhantomData }
    }
}

#[inline]
fn row_after<R: RowId>(row: u32, emitted: Option<&dyn Emitted>) -> u32 {
    emitted.map_or(row + 1, |emitted| emitted.next_sibling(R::new(row).token()))
}

impl<R: RowId> Iterator for Members<'_, R> {
    type Item = R;

    #[inline]
    fn next(&mut self) -> Option<R> {
        self.left = self.left.checked_sub(1)?;
        let next = row_after::<R>(self.row, self.emitted);
        Some(R::new(core::mem::replace(&mut self.row, next)))
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left as usize, Some(self.left as usize))
    }
}

impl<R: RowId> ExactSizeIterator for Members<'_, R> {}

impl<'a> Assembly<'a> {
    /// The rows whose `column` points at `target`, by binary search if the file says that the table is sorted.
    /// The column must be the table's key.
    #[inline(always)]
    pub fn rows_for<R: RowId>(&self, column: Column<R>, target: Token) -> impl Iterator<Item = Row<'_, 'a, R>> + Clone {
        let (key, is_sorted) = (column.encode(target), self.tables.is_sorted(R::TABLE));
        let mut number = match self.emitted {
            Some(emitted) => emitted.children(target, R::TABLE).0,
            None => key.filter(|_| is_sorted).map_or(1, |key| self.tables.lower_bound(R::TABLE, column.0, key)),
        };
        core::iter::from_fn(move || {
            loop {
                let row = self.row(R::new(number)).ok()?;
                let is_match = Some(row.cell(column)) == key;
                if !is_match && is_sorted {
                    return None;
                }
                number = row_after::<R>(number, self.emitted);
                if is_match {
                    return Some(row);
                }
            }
        })
    }

    /// A list runs from its owner's cell to the next row's.
    fn list<R: RowId, M: RowId>(&self, owner: R, column: Column<R>) -> Result<Members<'a, M>> {
        if let Some(emitted) = self.emitted {
            let (first, count) = emitted.children(owner.token(), M::TABLE);
            return Ok(Members::new(first, count, self.emitted));
        }
        let limit = self.row_count(M::TABLE) + 1;
        let start = self.row(owner)?.cell(column);
        let end = self.row(R::new(owner.number() + 1)).map_or(limit, |next| next.cell(column));
        if start <= end && end <= limit && (start != 0 || end == 0) {
            Ok(Members::new(start, end - start, None))
        } else {
            Err(Error::Malformed(Part::Tables))
        }
    }

    fn list_owner<R: RowId, M: RowId>(&self, member: M, column: Column<R>) -> Result<R> {
        self.row(member)?;
        let owner = match self.emitted {
            Some(emitted) => emitted.parent(member.token()).row(),
            None => self.tables.lower_bound(R::TABLE, column.0, member.number() + 1) - 1,
        };
        Ok(self.row(R::new(owner))?.id)
    }

    pub fn fields_of(&self, ty: TypeDef) -> Result<Members<'a, FieldDef>> {
        self.list(ty, TypeDef::first_field)
    }

    pub fn methods_of(&self, ty: TypeDef) -> Result<Members<'a, MethodDef>> {
        self.list(ty, TypeDef::first_method)
    }

    pub fn params_of(&self, method: MethodDef) -> Result<Members<'a, Param>> {
        self.list(method, MethodDef::first_param)
    }

    pub fn properties_of(&self, ty: TypeDef) -> Result<Members<'a, Property>> {
        let map = self.rows::<PropertyMap>().find(|map| map.parent() == ty);
        map.map_or(Ok(Members::new(0, 0, None)), |map| self.list(map.id, PropertyMap::first_property))
    }

    pub fn events_of(&self, ty: TypeDef) -> Result<Members<'a, Event>> {
        let map = self.rows::<EventMap>().find(|map| map.parent() == ty);
        map.map_or(Ok(Members::new(0, 0, None)), |map| self.list(map.id, EventMap::first_event))
    }

    pub fn field_owner(&self, field: FieldDef) -> Result<TypeDef> {
        self.list_owner(field, TypeDef::first_field)
    }

    pub fn method_owner(&self, method: MethodDef) -> Result<TypeDef> {
        self.list_owner(method, TypeDef::first_method)
    }

    pub fn enclosing_type(&self, ty: TypeDef) -> Option<TypeDef> {
        self.rows_for(NestedClass::nested, ty.token()).next().map(|row| row.enclosing())
    }

    /// Scans the whole NestedClass table, which is sorted the other way.
    pub fn nested_types(&self, ty: TypeDef) -> impl Iterator<Item = TypeDef> {
        self.rows::<NestedClass>().filter(move |row| row.enclosing() == ty).map(|row| row.nested())
    }

    pub fn interfaces_of(&self, ty: TypeDef) -> impl Iterator<Item = Row<'_, 'a, InterfaceImpl>> + Clone {
        self.rows_for(InterfaceImpl::class, ty.token())
    }

    pub fn method_impls_of(&self, ty: TypeDef) -> impl Iterator<Item = Row<'_, 'a, MethodImpl>> + Clone {
        self.rows_for(MethodImpl::class, ty.token())
    }

    pub fn generic_params_of(&self, owner: Token) -> impl Iterator<Item = Row<'_, 'a, GenericParam>> + Clone {
        self.rows_for(GenericParam::owner, owner)
    }

    pub fn constraints_of(&self, param: GenericParam) -> impl Iterator<Item = Row<'_, 'a, GenericParamConstraint>> {
        self.rows_for(GenericParamConstraint::owner, param.token())
    }

    /// The accessors of a property or an event.
    pub fn accessors_of(&self, member: Token) -> impl Iterator<Item = Row<'_, 'a, MethodSemantics>> + Clone {
        self.rows_for(MethodSemantics::association, member)
    }

    pub fn attributes_of(&self, parent: Token) -> impl Iterator<Item = Row<'_, 'a, CustomAttribute>> + Clone {
        self.rows_for(CustomAttribute::parent, parent)
    }

    pub fn constant_of(&self, parent: Token) -> Option<Row<'_, 'a, Constant>> {
        self.rows_for(Constant::parent, parent).next()
    }

    pub fn class_layout(&self, ty: TypeDef) -> Option<Row<'_, 'a, ClassLayout>> {
        self.rows_for(ClassLayout::parent, ty.token()).next()
    }

    pub fn field_offset(&self, field: FieldDef) -> Option<u32> {
        self.rows_for(FieldLayout::field, field.token()).next().map(|row| row.offset())
    }

    /// The address of a field's initial data, for [`Assembly::bytes_from`].
    pub fn field_rva(&self, field: FieldDef) -> Option<u32> {
        self.rows_for(FieldRva::field, field.token()).next().map(|row| row.rva())
    }

    pub fn import_of(&self, method: MethodDef) -> Option<Row<'_, 'a, ImplMap>> {
        self.rows_for(ImplMap::member, method.token()).next()
    }

    /// The heap offsets of the namespace and name of a definition, a reference or an instance's generic type.
    fn name_offsets(&self, mut ty: Token) -> Result<(u32, u32)> {
        if let Some(spec) = ty.to::<TypeSpec>()
            && let Element::Instance { definition, .. } = self.row(spec)?.signature()?.element()?
        {
            ty = definition;
        }
        match ty.handle() {
            Handle::TypeDef(id) => self.row(id).map(|row| (row.cell(TypeDef::namespace), row.cell(TypeDef::name))),
            Handle::TypeRef(id) => self.row(id).map(|row| (row.cell(TypeRef::namespace), row.cell(TypeRef::name))),
            _ => Err(Error::Malformed(Part::CodedIndex)),
        }
    }

    /// The name of a definition, a reference or an instance's generic type.
    pub fn type_name(&self, ty: Token) -> Result<TypeName<'a>> {
        let (namespace, name) = self.name_offsets(ty)?;
        Ok(TypeName { namespace: self.string(namespace)?, name: self.string(name)? })
    }

    pub fn type_is(&self, ty: Token, namespace: &str, name: &str) -> bool {
        self.name_offsets(ty).is_ok_and(|at| self.string_is(at.1, name) && self.string_is(at.0, namespace))
    }

    /// The type whose constructor an attribute calls.
    pub fn attribute_type(&self, attribute: CustomAttribute) -> Result<Token> {
        match self.row(attribute)?.constructor()?.handle() {
            Handle::MethodDef(constructor) => self.method_owner(constructor).map(Token::from),
            Handle::MemberRef(constructor) => self.row(constructor)?.parent(),
            _ => Err(Error::Malformed(Part::CodedIndex)),
        }
    }

    /// Whether the compiler asked that its code not be optimized, as it does in a `Debug` build.
    pub fn is_built_for_debugging(&self) -> bool {
        const DISABLE_OPTIMIZATIONS: u32 = 0x100;
        let attribute = self.find_attribute(AssemblyDef(1).token(), "System.Diagnostics", "DebuggableAttribute");
        attribute
            .ok()
            .flatten()
            .and_then(|mut modes| modes.u32().ok())
            .is_some_and(|it| it & DISABLE_OPTIMIZATIONS != 0)
    }

    /// The arguments of the first attribute of the named type, after their prolog.
    pub fn find_attribute(&self, parent: Token, namespace: &str, name: &str) -> Result<Option<Reader<'a>>> {
        for attribute in self.attributes_of(parent) {
            if self.type_is(self.attribute_type(attribute.id)?, namespace, name) {
                return Ok(Some(Reader::new(attribute.value()?.get(2..).unwrap_or_default(), Part::Blob)));
            }
        }
        Ok(None)
    }
}
