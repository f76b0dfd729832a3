"""Groups of horizontal bars as SVG. Each group has its own scale, which starts at zero."""
LEFT, BAR, ROW, WIDTH = 70, 460, 24, 640


def time_text(ms):
    return f"{ms:.0f} ms" if ms < 1000 else f"{ms / 1000:.1f} s"


def bar_chart(groups):
    parts, y = [], 4
    for title, times in groups.items():
        y += ROW
        parts.append(f'<text x="12" y="{y}" font-weight="bold">{title}</text>')
        for name, ms in sorted(times.items(), key=lambda item: item[1]):
            y += ROW
            length = max(2, round(BAR * ms / max(times.values())))
            colour = "#2563eb" if name == "Heddle" else "#9ca3af"
            parts += [
                f'<text x="12" y="{y}">{name}</text>',
                f'<rect x="{LEFT}" y="{y - 13}" width="{length}" height="16" fill="{colour}"/>',
                f'<text x="{LEFT + length + 8}" y="{y}">{time_text(ms)}</text>']
        y += ROW // 2
    return "\n".join([
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{y + 4}" '
        'font-family="sans-serif" font-size="13" fill="#111827">',
        '<rect width="100%" height="100%" rx="6" fill="white"/>', *parts, "</svg>\n"])
