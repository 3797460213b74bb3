"""`yoke explain` and `yoke compile`."""

import json
import re
from pathlib import Path

from harness import PROGRAMS, YOKE, Case

KERNELS = """\
typedef struct { float mass; int kind; } body;
kernel void blur(global float *out, global const float4 *in, int width) {
    int x = get_global_id(0), y = get_global_id(1);
    if (x < width)
        out[y * width + x] = in[x / width - 1].x;
}
kernel void rows(global body *bodies, global const int *next, global int *total, int n) {
    for (int i = get_global_id(0); i < n; i += get_global_size(0))
        bodies[next[i]].kind = 1;
    atomic_inc(total);
}
kernel void tickets(global int *a) {
    a[get_global_id(0) + 1] = atomic_inc(a);
}
"""
EXPLANATION = """\
blur
  if global_id(0) < width
    reads   in[(global_id(0) / width) - 1]
    writes  out[global_id(1)*width + global_id(0)]
  split: yes
  vectorised: yes
    N work-items at a time, along dimension 0
"""
DOUBLING = "kernel void k(global int *a) { a[get_global_id(0)] = 2 * get_global_id(0); }\n"


class KernelFiles(Case):
    def save(self, name: str, content: str | bytes) -> Path:
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path


class Explain(KernelFiles):
    def test_accesses_read_as_the_source_does(self) -> None:
        self.check_blur(self.save("a.cl", KERNELS))

    def check_blur(self, source):
        said = self.succeed(YOKE, "explain", "--kernel=blur", source)
        self.assertEqual(re.sub(r"\d+ work-items", "N work-items", said), EXPLANATION)

    def test_volatile_local_memory_is_split_if_every_barrier_is_in_place(self):
        source = """kernel void k(global int *a) {
            volatile local int sums[32];
            int me = get_local_id(0);
            sums[me] = a[get_global_id(0)];
            for (int half_way = 16; half_way; half_way /= 2) {
                WAIT;
                if (me < half_way)
                    sums[me] += sums[me + half_way];
            }
            WAIT;
            a[get_global_id(0)] = sums[0];
        }"""
        for wait, verdict in (("barrier(CLK_LOCAL_MEM_FENCE)", "split: yes"), ("", "relies on lock-step")):
            self.assertIn(verdict, self.succeed(YOKE, "explain", self.save("a.cl", source.replace("WAIT", wait))))

    def test_an_approximation_in_a_function_that_stays_a_call_is_told(self):
        steps = "".join(f"float f{i}(float x) {{ return f{i - 1}(x) + f{i - 1}(x + {i}); }}\n" for i in range(1, 12))
        for operator, approximates in (("/", True), ("*", False)):
            source = f"float f0(float x) {{ return 3 {operator} x; }}\n{steps}"
            source += "kernel void k(global float *a) { a[get_global_id(0)] = f11(a[get_global_id(0)]); }"
            self.assertEqual("approximations" in self.succeed(YOKE, "explain", self.save("a.cl", source)), approximates)

    def vectors_of(self, body, *flags):
        source = self.save("a.cl", f"kernel void k(global int *a, global int *b, global int *c) {{\n{body}\n}}")
        return json.loads(self.succeed(YOKE, "explain", "--json", *flags, source))["kernels"][0]["vectorised"]

    def test_gathers_and_scatters_are_told_by_line(self):
        found = self.vectors_of("int i = get_global_id(0);\nint v = a[b[i]] + a[b[i] * 3];\nc[v] = i;")
        told = [(remark["at"]["line"], remark["reason"].split(":")[0]) for remark in found["remarks"]]
        self.assertEqual((found["verdict"], told), ("yes", [(3, "gathers"), (4, "scatters")]))

    def test_the_group_decides_the_lanes(self):
        body = "a[get_local_id(0) * 16 + get_local_id(1)] = get_group_id(0);"
        for group, expected in (("2,4", (4, 1)), ("2x4x3", (4, 1)), ("4", (4, 0)), ("2", (1, 0))):
            found = self.vectors_of(body, "--group", group)
            self.assertEqual((found["lanes"], found["dimension"]), expected, group)
        self.assertGreater(self.vectors_of(body, "--group", "1")["lanes"], 1)
        for group in ("0", "", "4,", "4,,4", "1,1,1,1", "64,64", "-1", "four"):
            self.refuse(2, "--group takes", YOKE, "explain", f"--group={group}", "a.cl")

    def test_an_image_is_indexed_by_its_coordinates(self):
        source = """kernel void k(image1d_array_t in, write_only image2d_t out, sampler_t s, float scale,
                                  global int *a) {
            int2 at = (int2)(get_global_id(0), get_global_id(1));
            float4 colour = read_imagef(in, s, (float2)(at.x * scale + 0.5f, a[0]));
            write_imagef(out, get_image_dim(out) - at, colour);
        }"""
        said = self.succeed(YOKE, "explain", self.save("a.cl", source))
        self.assertIn("reads   in[global_id(0)*scale + 0.5, ?]", said)
        self.assertIn("writes  out[out.width - global_id(0), out.height - global_id(1)]", said)
        self.assertIn("split: yes", said)

    def test_memory_that_no_argument_names_is_told(self):
        for source, told in (
            ("kernel void k(ulong address) { *(global int *)(address ^ 4) = 1; }", "may follow pointers"),
            ("global int count; kernel void k() { count++; }", "uses variables at program scope"),
        ):
            said = self.succeed(YOKE, "explain", "--options=-cl-std=CL3.0", self.save("a.cl", source))
            self.assertEqual((told in said, "touches no buffer" in said), (True, False), said)

    def test_costs_and_constraints_have_lines_and_remedies(self) -> None:
        _, rows, tickets = json.loads(self.succeed(YOKE, "explain", "--json", self.save("a.cl", KERNELS)))["kernels"]
        self.assertLessEqual(
            {"4 bytes of bodies at byte ? + 4", "next[global_id(0) + global_size(0)*i1]", "total[0]"},
            {access["place"] for access in rows["accesses"]},
        )
        self.assertEqual(rows["loops"], [{"counter": "i1", "while": "global_id(0) + i1*global_size(0) < n"}])
        remarks = {remark["at"]["line"]: remark["reason"] for remark in rows["split"]["remarks"]}
        self.assertIn("write anywhere in bodies", remarks[9])
        self.assertIn("combined by the atomic", remarks[10])
        (constraint,) = tickets["split"]["remarks"]
        self.assertIn("only among members that share", tickets["split"]["verdict"])
        self.assertEqual(constraint["at"]["text"], "a[get_global_id(0) + 1] = atomic_inc(a);")
        self.assertIn("ignore its result", constraint["remedy"])

    def test_a_file_as_users_save_it_gives_the_same_answer(self) -> None:
        clean = self.succeed(YOKE, "explain", self.save("a.cl", KERNELS))
        accented = KERNELS.replace("body;", "body; // d\u00e9j\u00e0 vu")
        self.save("my kernels/all.h", KERNELS)
        for name, content in {
            "mark.cl": KERNELS.encode("utf-8-sig"),
            "crlf.cl": KERNELS.replace("\n", "\r\n").encode(),
            "utf8.cl": accented.encode(),
            "latin1.cl": accented.encode("latin-1"),
            "my kernels/l'\u00e9t\u00e9 2.cl": KERNELS.rstrip().encode() + b"\0",
        }.items():
            self.assertEqual(self.succeed(YOKE, "explain", self.save(name, content)), clean, name)
        beside = self.save("my kernels/b.cl", '#include "all.h"\n')
        self.check_blur(beside)

    def test_an_index_that_doubles_at_every_step_is_cut_short(self) -> None:
        body = "i = (i * i) % n + i;" * 40
        path = self.save(
            "a.cl", f"kernel void k(global int *a, uint n) {{ uint i = get_global_id(0); {body} a[i] = 1; }}"
        )
        self.assertLess(len(self.succeed(YOKE, "explain", path)), 2000)

    def test_the_cause_of_a_refusal_is_named(self) -> None:
        for command in ("explain", "compile"):
            self.refuse(1, "absent.cl: No such file", YOKE, command, "absent.cl")
            self.refuse(1, "Is a directory", YOKE, command, ".")
            self.refuse(1, "not OpenCL C source", YOKE, command, YOKE)
            for encoding in ("utf-16", "utf-16-be", "utf-16-le", "utf-32"):
                self.refuse(
                    1, f"is in {encoding[:6].upper()}", YOKE, command, self.save("a.cl", KERNELS.encode(encoding))
                )
            self.refuse(1, "has no kernel", YOKE, command, self.save("a.cl", ""))
            self.refuse(1, "a.cl:2:1: error: ", YOKE, command, self.save("a.cl", "\nnonsense k;"))
            self.refuse(1, "no kernel 'other'", YOKE, command, "--kernel=other", self.save("a.cl", DOUBLING))
            self.refuse(2, "unknown build option '-fast'", YOKE, command, "--options=-fast", "a.cl")


class Compile(KernelFiles):
    def test_a_binary_runs(self) -> None:
        source = self.save("a.cl", DOUBLING.replace("2 *", "FACTOR *"))
        self.succeed(YOKE, "compile", "--options", "-D FACTOR=3", source, "-o", "given.bin")
        self.assertEqual(self.scenario("given_binary"), f"{3 * (512 * 512 - 1)}\n")

    def test_a_warmed_cache_leaves_the_program_nothing_to_compile(self) -> None:
        source = self.save("given.cl", DOUBLING)
        for cache, flags in (("members", ()), ("named", ("--target=sm_90", "--target=sse", "--devices=cpu"))):
            settings = {"cache": cache, "specialise": "off", "devices": "cpu:threads=1:isa=sse"}
            self.assertIn("Compiled 1 kernel ", self.succeed(YOKE, "compile", *flags, source, **settings))
            entries = set((self.folder / cache).iterdir())
            self.under_yoke(PROGRAMS / "scenarios", "given_source", **settings)
            self.assertEqual(set((self.folder / cache).iterdir()), entries)

    def test_text_is_for_the_target_and_the_kernel_that_are_named(self) -> None:
        source = self.save("a.cl", KERNELS)
        ptx = self.succeed(YOKE, "compile", "--emit=ptx", "--target=sm_80", "--kernel=rows", source)
        self.assertEqual((ptx.count(".entry"), ptx.count(".target sm_80")), (1, 1))
        self.assertIn("%zmm", self.succeed(YOKE, "compile", "--emit=assembly", "--target=avx512", source))
        self.assertNotIn("%ymm", self.succeed(YOKE, "compile", "--emit=assembly", "--target=sse", source))

    def test_nothing_is_lost_to_a_mistake(self) -> None:
        source = self.save("a.cl", DOUBLING)
        earlier = self.save("given.bin", "earlier")
        self.refuse(2, "would replace the source", YOKE, "compile", "a.cl", "-o", source)
        self.refuse(2, "--target takes", YOKE, "compile", "--target=h100", source)
        self.refuse(2, "--target sm_90", YOKE, "compile", "--emit=ptx", "-o", earlier, source, devices="cpu")
        self.refuse(2, "the cache is off", YOKE, "compile", source, cache="off")
        self.refuse(1, "does not build", YOKE, "compile", "-o", earlier, self.save("b.cl", "nonsense"))
        self.assertEqual((source.read_text(), earlier.read_text()), (DOUBLING, "earlier"))


class Complaints(KernelFiles):
    def test_compile_fails_if_it_stores_nothing(self):
        source = self.save("a.cl", DOUBLING)
        (self.folder / "open").mkdir()
        (self.folder / "open").chmod(0o777)
        for cache in ("/proc/absent/cache", "open"):
            self.refuse(1, "cannot store the code", YOKE, "compile", source, cache=cache)
        self.refuse(2, "the cache is off", YOKE, "compile", source, cache="none")

    def test_a_name_cannot_drive_the_terminal(self):
        name = "a\x1b[2J\x9b.cl"
        self.save(f"bad {name}", "kernel void k(")
        for words in (
            ("compile", name),
            ("explain", f"bad {name}"),
            ("compile", "--emit", name),
            ("run", name),
            ("run", f"--report=absent/{name}", PROGRAMS / "scenarios", "overwrite"),
            ("run", f"--policy={name}", "true"),
            (name,),
        ):
            with self.subTest(words):
                said = self.attempt(YOKE, *words).stderr
                self.assertIn("a\\x1b[2J", said)
                self.assertNotRegex(said, "[\x1b\x9b]")
