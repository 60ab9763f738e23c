"""The way from a new deployment folder to an open study."""

from pathlib import Path

from clickprint.system import quoted


def remaining_steps(folder: Path, slug: str = "main") -> str:
    where = f"--dir {quoted(folder)}" + ("" if slug == "main" else f" --study {slug}")
    return f"""What remains:
  1. Fill in study.toml and read consent.en.md, both in {folder / "studies" / slug}
       clickprint study check {where}
  2. Rehearse at the join link. Test people stay out of exports and counts.
       clickprint serve --dir {quoted(folder)}
  3. Send your ethics board the packet, with every screen that a participant sees.
       clickprint study packet {where} --out packet.html
  4. Record its approval (--exempt for an exemption), and open enrolment.
       clickprint study approve {where} --protocol NUMBER --expires YYYY-MM-DD
       clickprint study activate {where}
  5. Build the extension for the stores, once settings.toml has the public address. It serves every study.
       clickprint extension build --dir {quoted(folder)} --out extension-build
  6. Make an account for the console, where you recruit, monitor, pay and invite your auditor.
       clickprint staff add NAME --role administrator {where}"""
