"""Models, on the host alone: their files, how they are drawn, and what they must give. Private.

- `_graph`: `Model`, `Layer` and `Tensor`, as plain data.
- `_reading` and `_writing`: from and to a flatbuffer.
- `_catalog`: `OPERATORS`, an `Operator` for each operator and type. See `_operator`.
- `_plans`: a case as plain data, of one layer or several. It is drawn, built and made simpler.
- `_reference`: `expect`, which says what any layer may give. See `_numerics` for its terms.

Each of the other modules has the references and the declarations of one family of operators.
"""
