import subprocess
import sys

import pytest


def lint(source, path, text):
    path.write_text(text)
    return subprocess.run(
        [sys.executable, source / "tools/device_lint.py", path], capture_output=True, text=True
    )


def test_catches_both_faults_in_a_kernel(source, tmp_path):
    kernel = """
__global__ void descreen(float *sum, bool far, bool near)
{
    PMEFloat term;
    if (far) term = 1; else if (near) term = 2;
    printf("%f\\n", term);
    *sum += term;
}
"""
    result = lint(source, tmp_path / "planted.cu", kernel)
    assert result.returncode == 1
    first, second = result.stderr.splitlines()
    assert "planted.cu:4: error: PMEFloat term is not initialised" in first
    assert "planted.cu:6: error: printf in device code" in second


@pytest.mark.parametrize(
    "code",
    [
        "void f() { PMEFloat a = g(1, 2), bad, c = 0; }",
        "void f() { PMEFloat a = x > y ? 1 : 2, bad; }",
        "void f() { PMEFloat bad[N + 1]; }",
        "void f() { volatile PMEFloat\n bad; }",
        "void f() { Vec bad; }",
        "void f() { for (PMEFloat bad; ;) {} }",
        "struct S f() { PMEFloat bad; }",
        "struct S { int f() const { PMEFloat bad; } };",
        "template <class T> void f() { PMEFloat bad; }",
        "#define M(x) \\\n PMEFloat bad; \\\n bad += x",
    ],
)
def test_finds_a_declaration_in_any_form(source, tmp_path, code):
    result = lint(source, tmp_path / "planted.cu", code)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert " bad is not initialised" in line


def test_finds_printf_in_a_shared_formula(source, tmp_path):
    assert lint(source, tmp_path / "x_math.h", 'BW_INLINE void f() { printf("x"); }').returncode == 1
    assert lint(source, tmp_path / "host.c", 'void f() { printf("x"); }').returncode == 0


def test_accepts_sound_code(source, tmp_path):
    code = """
typedef float PMEFloat;
typedef struct { PMEFloat a, b[2]; Vec c; } Pair;
struct alignas(16) Other { PMEFloat a; };
template <typename T, PMEFloat *p> struct Holder { Vec v; };
PMEFloat declared(PMEFloat x, const Vec *y);
void say(const char *, ...) __attribute__((format(printf, 1, 2)));
__device__ Vec defined(PMEFloat x, PMEFloat y[3])
{
    /* PMEFloat commented; printf */
    __shared__ PMEFloat tile[32];
    const char *text = "PMEFloat quoted; printf";
    PMEFloat a = (PMEFloat)1, b[2] = {0, 0}, c{}, *const d = y, &e = a;
    Holder<PMEFloat, nullptr> holder = {};
    snprintf(buffer, sizeof(PMEFloat), "%s", text);
    return vec(static_cast<PMEFloat>(a), PMEFloat(1), c);
}
"""
    result = lint(source, tmp_path / "sound.cu", code)
    assert (result.returncode, result.stderr) == (0, "")
