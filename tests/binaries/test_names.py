import pytest

from conformance.binaries import names

FILL_INT, FILL_FLOAT = "_Z4fillIiEvPT_", "_Z4fillIfEvPT_"
SYMBOLS = [
    "_Z4takeRK4Pairml",
    "_Z3sumRK3VecIiE",
    "offset",
    "_Z6offseti",
    "_ZN3lib4copyEPKfj",
    FILL_INT,
    FILL_FLOAT,
    "_Z4tileILj4EEvv",
]


@pytest.mark.parametrize("symbol", ["entry", "_Z", "_Znot a name", "_Z3\0"])
def test_what_is_not_mangled_stays_as_it_is(symbol):
    assert names.demangle(symbol) == symbol


def test_names_are_found_inside_a_message():
    said = "Undefined reference to '_Z6offseti' in 'my_Z1fv.cu'"
    assert names.demangle_text(said) == "Undefined reference to 'offset(int)' in 'my_Z1fv.cu'"


@pytest.mark.parametrize(
    ("symbol", "parts"),
    [
        ("entry", ("", "entry", "", "")),
        ("_ZN3lib5tableE", ("lib::", "table", "", "")),
        (
            "_ZN3lib4fillINS_3BoxIiEEEEvPT_",
            ("lib::", "fill", "<lib::Box<int>>", "(lib::Box<int>*)"),
        ),
        ("_ZNK3BoxIiE3getEv", ("Box<int>::", "get", "", "() const")),
        ("_ZN3BoxltERKS_", ("Box::", "operator<", "", "(Box const&)")),
        ("_ZN3BoxclEi", ("Box::", "operator()", "", "(int)")),
        ("_ZN12_GLOBAL__N_11fEPFviE", ("(anonymous namespace)::", "f", "", "(void (*)(int))")),
        ("_ZZ1fvE5count", ("f()::", "count", "", "")),
    ],
)
def test_a_name_in_parts(symbol, parts):
    assert names.parts(symbol) == parts


@pytest.mark.parametrize(
    ("spelled", "found"),
    [
        ("offset", ["offset"]),
        ("offset(int)", ["_Z6offseti"]),
        ("offset(float)", []),
        ("lib::copy(const float *, unsigned int)", ["_ZN3lib4copyEPKfj"]),
        ("offset(int x)", ["_Z6offseti"]),
        ("offset(const std::int32_t by)", ["_Z6offseti"]),
        ("offset(unsigned by)", []),
        ("offset(int *by)", []),
        ("lib::copy(const float *__restrict__ from, unsigned n)", ["_ZN3lib4copyEPKfj"]),
        ("lib::copy(float const *const from, uint32_t)", ["_ZN3lib4copyEPKfj"]),
        ("lib::copy(float *from, unsigned n)", []),
        ("take(const struct Pair &pair, size_t n, const long m)", ["_Z4takeRK4Pairml"]),
        ("take(const Other &pair, unsigned long int, long)", []),
        ("sum(const Vec<int> &v)", ["_Z3sumRK3VecIiE"]),
        ("copy", []),
        ("fill", [FILL_INT, FILL_FLOAT]),
        ("&fill< float >", [FILL_FLOAT]),
        ("void fill<int>(int*)", [FILL_INT]),
        ("tile<4>(void)", ["_Z4tileILj4EEvv"]),
    ],
)
def test_a_persons_spelling_finds_its_symbols(spelled, found):
    assert names.matching(spelled, SYMBOLS) == found
