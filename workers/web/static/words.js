// English is the key. The server's reasons are joined with "; ", and are translated piece by piece.
const CHINESE = {
  Fleet: "车队", "Speed map": "速度地图", "Loading…": "加载中…", "There is no such page.": "页面不存在。",
  "The server does not answer.": "服务器无响应。", "the database cannot be used just now": "数据库暂时不可用",
  Vehicle: "车辆", Source: "数据源", "Last report": "最后上报", "Today, km": "今日（公里）", "Month, km": "本月（公里）",
  "That day, km": "当日（公里）", Quality: "质量", Attention: "需关注", vehicles: "车辆数", "reported today": "今日有上报", "km today": "今日公里",
  "km this month": "本月公里", "Search plate or VIN": "搜索车牌或 VIN", Previous: "上一页", Next: "下一页",
  "No vehicle matches.": "没有符合条件的车辆。",
  "No vehicles yet. Load points with mileage import, or start the gateway.": "暂无车辆。请用 mileage import 导入数据，或启动网关。",
  silent: "超过一天未上报", odometer_disagrees: "里程表不符", no_vin: "无 VIN", much_guessed: "估算较多",
  GOOD: "良好", FAIR: "一般", POOR: "较差",
  odometer: "里程表", gps: "GPS", guessed: "估算", carried: "结转", adjusted: "调整", rejected: "已剔除的位置",
  Date: "日期", km: "公里", Hours: "小时", Why: "原因", "days with data": "有数据天数", "hours driving": "行驶小时",
  "No days in this month.": "本月没有数据。", "Download CSV": "下载 CSV", "Download xlsx": "下载 xlsx", Month: "月份",
  points: "定位点", Time: "时间", Method: "方法", "How the figure was made": "里程如何得出",
  "Speed, km/h": "速度（公里/小时）", "Odometer, km": "里程表（公里）", "The vehicle did not move.": "车辆未行驶。",
  "This day has no positions.": "当天没有位置数据。", "Nothing was reported.": "未上报该项数据。",
  "The JT808 table": "JT808 表", "less than the figure above": "低于上方里程", "more than the figure above": "高于上方里程",
  "It adds up straight lines between points in the order they arrived, parked drift included. It uses no odometer and nothing between days.":
    "该表按到达顺序累加相邻点之间的直线距离（含停车漂移），不使用里程表，也不计跨日路段。",
  "long gaps were left out": "段长时间中断未计入", "jumps were left out": "次跳点未计入", "late points were ignored": "个迟到点被忽略",
  From: "开始", To: "结束", Hour: "时段", "All day": "全天", passes: "次通过", "Far faster than usual": "明显快于通常速度",
  "km/h": "公里/小时", Usual: "通常", "No pass stands out. A cell needs 20 other passes before one is judged.": "没有异常。网格至少有 20 次其他通过后才作判断。",
  "No passes here in this period. The map is built in the background, within minutes of new points.": "该时段此处没有数据。地图在后台生成，新数据几分钟内可见。",
  "Only the busiest cells are shown: zoom in.": "仅显示最繁忙的网格，请放大。",
  Parameter: "参数", Meaning: "含义", required: "必填",
  "the odometer jumped or was reset": "里程表跳变或被清零",
  "the odometer stood still while the vehicle moved": "车辆行驶时里程表未变化",
  "the odometer disagrees with GPS": "里程表与 GPS 不符",
  "the odometer counts in the wrong unit": "里程表单位有误",
  "over 5% is guessed across gaps": "超过 5% 为中断期间的估算",
  "over 25% is guessed across gaps": "超过 25% 为中断期间的估算",
  "includes distance driven during a silence that began on an earlier day": "包含自前几日起失联期间行驶的里程",
  "includes its share, by time, of a silence across midnight": "包含跨午夜失联期间按时间分摊的里程",
  "many positions were impossible": "大量位置不可信",
  "fewer than two points had a position or an odometer reading": "带位置或里程表读数的点少于两个",
  "much of it was driven on earlier days that have no reports": "大部分里程发生在此前没有上报的日期",
  "the odometer leapt, and nothing bears that out": "里程表读数跃增，且没有佐证",
  "the odometer rose less than the positions moved": "里程表的增量小于位置的移动距离",
  "it moved with no speed and a still odometer, as on a ferry, which is not billed": "车辆移动时没有速度且里程表未变（如乘渡轮），不计里程",
  "it moved while its speed read zero, so it may have been carried": "车辆移动时速度为零，可能是被载运",
  "the positions are too far apart to follow the road": "定位点过于稀疏，无法还原道路",
  "it was moving while its position was unknown": "车辆行驶期间位置未知",
  "some positions are those of cell towers": "部分位置来自基站定位",
  "a second device reports under the same name": "另一台设备使用同一标识上报",
  "a coordinate may have lost its minus sign": "坐标可能丢失了负号",
  "a dashboard reading disagrees with the distance since the reading before": "仪表盘读数与上次读数以来的里程不符",
  "no more comes off than the day has": "扣减不超过当天里程",
  "some of it is billed to a sealed day": "部分里程已计入一个已封存的日期",
  "nothing contradicts the odometer": "里程表读数可信", "no odometer readings": "没有里程表读数",
  "before the first odometer reading": "首个里程表读数之前", "after the last good reading": "最后一个可信读数之后",
  "a gap in the positions": "位置中断", "an impossible jump": "不可能的跳点",
  "the day is sealed, and its track deleted": "当天已封存，轨迹已删除",
  "a silence since an earlier day, by the odometer": "自前几日起失联，按里程表计",
  "a silence since an earlier day, guessed from positions": "自前几日起失联，按位置估算",
  "measured by an earlier method, until a recompute": "按旧方法计量，重新计算后更新",
  "the neighbouring day's odometer settles a doubtful reading": "相邻日期的里程表读数核定了存疑读数",
  "the odometer shows that GPS counted too much around midnight": "里程表表明 GPS 在午夜前后多计",
  "this day's share of the stretch across midnight": "跨午夜路段中属于当天的部分",
};
const ENGLISH = {
  silent: "silent over a day", odometer_disagrees: "odometer disagrees", no_vin: "no VIN", much_guessed: "much guessed",
  GOOD: "good", FAIR: "fair", POOR: "poor", gps: "GPS", rejected: "rejected position",
};

export const language = () => localStorage.getItem("language") ?? (navigator.language.startsWith("zh") ? "zh" : "en");
export const switchLanguage = () => localStorage.setItem("language", language() === "zh" ? "en" : "zh");

export function t(text) {
  const [words, joint] = language() === "zh" ? [CHINESE, "；"] : [ENGLISH, "; "];
  return text.split("; ").map((part) => (Object.hasOwn(words, part) ? words[part] : part)).join(joint);
}
