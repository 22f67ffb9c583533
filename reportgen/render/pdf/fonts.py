"""Our typeface for WeasyPrint. This reaches past its public interface, so its version is capped."""

import os
from functools import cache
from html import escape
from typing import Any

from weasyprint.text.ffi import ffi, fontconfig, pangoft2
from weasyprint.text.fonts import FontConfiguration

from reportgen.render.themes.typeface import FAMILY, FILES


@cache
def fonts() -> Any:
    """Our typeface, read where it lies: `@font-face` copies it to a folder that a stopped worker would leave behind."""
    configuration = FontConfiguration()
    for path in FILES.values():
        rename = (
            f'<fontconfig><match target="scan"><test name="file"><string>{escape(str(path))}</string></test>'
            f'<edit name="family" mode="prepend"><string>{FAMILY}</string></edit></match></fontconfig>'
        )
        fontconfig.FcConfigParseAndLoadFromMemory(configuration._config, rename.encode(), True)
        if not fontconfig.FcConfigAppFontAddFile(configuration._config, os.fsencode(path)):
            raise OSError(f"Fontconfig cannot load {path}")
    pangoft2.pango_fc_font_map_config_changed(ffi.cast("PangoFcFontMap *", configuration.font_map))
    return configuration
